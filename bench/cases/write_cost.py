"""What following costs the source's own writes. Nothing reads the changes meanwhile."""

import sqlite3
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

from bench import mariadb_source
from bench.lab import SERVER_SETTINGS
from bench.referee import Referee
from bench.results import Contest, Outcome, Run
from bench.tools.martsync import Martsync
from tests.harness.mysql_server import MysqlServer
from tests.harness.postgres_server import PostgresServer

_ROWS = 200_000
_COMMITS = 20_000
_TABLE = "create table accounts (id integer primary key, balance integer, note text)"
_FILL = """
with recursive numbers(n) as (select 1 union all select n + 1 from numbers where n < {rows})
insert into accounts select n, 0, 'the opening balance of ' || n from numbers"""
_ONE_ROW = "update accounts set balance = balance + 1 where id = {}"
_ALL_ROWS = "update accounts set balance = balance + 1"


def run(referee: Referee, tool: Martsync, scale: float) -> None:
    """No commit waits for the disk, which would hide most of the cost."""
    rows, commits = max(100, round(_ROWS * scale)), max(100, round(_COMMITS * scale))
    for _ in range(referee.rounds):
        for changes in ("auto", "log", "trigger"):
            _write_postgres(referee, tool, changes, rows, commits)
            _write_mariadb(referee, tool, changes, rows, commits)
        for changes in ("auto", "trigger"):
            _write_sqlite(referee, tool, changes, rows, commits)


def _time(referee: Referee, case: str, changes: str, write: Callable[[], object]) -> None:
    started = time.perf_counter()
    write()
    run = Run(Outcome.RIGHT, time.perf_counter() - started, 0)
    referee.record(Contest(f"writes-{case}", "accounts"), f"changes: {changes}", run)


def _write_postgres(
    referee: Referee, tool: Martsync, changes: str, rows: int, commits: int
) -> None:
    level = "logical" if changes == "log" else "replica"
    with (
        PostgresServer(
            {**SERVER_SETTINGS, "wal_level": level, "synchronous_commit": "off"}
        ) as server,
        psycopg.connect(server.url(), autocommit=True) as connection,
    ):
        connection.execute(f"{_TABLE}; {_FILL.format(rows=rows)}")
        tool.attach(server.url(), changes, server.directory)
        script = server.directory / "one_row.sql"
        script.write_text(f"\\set id random(1, {rows})\n{_ONE_ROW.format(':id')};\n")
        pgbench = [str(server.bin_dir / "pgbench"), "--no-vacuum", "-Mprepared"]
        pgbench += [f"-t{commits}", f"-f{script}", server.url()]
        _time(
            referee,
            "postgres-one-row",
            changes,
            lambda: subprocess.run(pgbench, check=True, stdout=subprocess.DEVNULL),
        )
        _time(referee, "postgres-all-rows", changes, lambda: connection.execute(_ALL_ROWS))


def _write_mariadb(referee: Referee, tool: Martsync, changes: str, rows: int, commits: int) -> None:
    """The binary log is on for `log` alone. A loop in the server makes the small commits."""
    settings: dict[str, object] = {
        **mariadb_source.SERVER_SETTINGS,
        "innodb_flush_log_at_trx_commit": 0,
    }
    settings["innodb_log_file_size"] = "256M"
    if changes == "log":
        settings |= {"log_bin": "log", "binlog_format": "ROW"}
    with MysqlServer(settings) as server:
        server.execute(f"""
            create database shop; use shop; {_TABLE};
            insert into accounts
            select seq, 0, concat('the opening balance of ', seq) from seq_1_to_{rows};
            create user bench identified by 'bench'; grant all on *.* to bench""")
        tool.attach(server.url("shop", "bench", "bench"), changes, server.directory)
        one_row = _ONE_ROW.format(f"1 + n * 7919 % {rows}")
        loop = f"for n in 1..{commits} do {one_row}; end for"
        _time(referee, "mariadb-one-row", changes, lambda: server.execute(loop, "shop"))
        _time(referee, "mariadb-all-rows", changes, lambda: server.execute(_ALL_ROWS, "shop"))


def _write_sqlite(referee: Referee, tool: Martsync, changes: str, rows: int, commits: int) -> None:
    with (
        TemporaryDirectory(dir=referee.lab.scratch) as folder,
        closing(sqlite3.connect(f"{folder}/shop.db", isolation_level=None)) as connection,
    ):
        connection.executescript("pragma journal_mode = wal; pragma synchronous = off")
        connection.executescript(f"{_TABLE}; {_FILL.format(rows=rows)}")
        tool.attach(f"{folder}/shop.db", changes, Path(folder))
        ids = [(1 + n * 7919 % rows,) for n in range(commits)]
        _time(
            referee,
            "sqlite-one-row",
            changes,
            lambda: connection.executemany(_ONE_ROW.format("?"), ids),
        )
        _time(referee, "sqlite-all-rows", changes, lambda: connection.execute(_ALL_ROWS))
