"""Following the log: a backlog, and one huge transaction."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

import psycopg

from bench.datasets import FOLLOWED
from bench.lab import SERVER_SETTINGS, Lab
from bench.referee import Referee
from bench.results import Contest
from bench.source import PostgresSource
from bench.tools.martsync import Martsync
from bench.tools.tool import Drainer, Job, Tool
from bench.warehouses import Engine
from tests.harness.postgres_server import PostgresServer

_BACKLOG_SHARE = 5  # A million changes to five million rows.

_FORGET = """
select format('select pg_drop_replication_slot(%L)', slot_name) from pg_replication_slots
union all select format('drop publication %I', pubname) from pg_publication"""

_CHANGED_ROWS = """
select n_tup_ins + n_tup_upd + n_tup_del from pg_stat_user_tables where relname = 'orders'"""


@contextmanager
def logged_source(lab: Lab, scale: float) -> Iterator[PostgresSource]:
    """On a server of its own, so that no other case pays for the longer log."""
    folder = lab.source_server.directory.with_name("logged-server")
    with PostgresServer({**SERVER_SETTINGS, "wal_level": "logical"}, folder) as server:
        yield PostgresSource(server, FOLLOWED.scaled(scale))


@contextmanager
def draining(
    referee: Referee, contest: Contest, source: PostgresSource, tool: Drainer, engine: Engine
) -> Iterator[Job | None]:
    """A warehouse that has the source's rows and follows it, or None if that failed."""
    with referee.lab.job(source, engine, tool.name) as job:
        try:
            ready = referee.prepare(contest, tool.name, job, tool.start_draining(job), lambda: None)
            job.warehouse.settle()
            yield job if ready else None
        finally:
            tool.stop_draining(job)


def start_afresh(source: PostgresSource) -> None:
    """Removes every reader's slot and publication, and with them the log that they held."""
    source.end_connections()
    with psycopg.connect(source.url, autocommit=True) as connection:
        for (statement,) in connection.execute(_FORGET).fetchall():
            connection.execute(statement)
    source.vacuum()


def run_backlog(
    engines: Sequence[Engine], referee: Referee, source: PostgresSource, tools: Sequence[Tool]
) -> None:
    """All read the same changes, one after another."""
    contests = {engine: Contest(f"backlog-{engine}", "orders") for engine in engines}
    rows = source.data_set.rows
    for _ in range(referee.rounds):
        start_afresh(source)
        with ExitStack() as stack:
            runners = []
            for tool in (tool for tool in tools if isinstance(tool, Drainer)):
                for engine in tool.engines if tool.stands_for_both else engines:
                    entered = (
                        list(contests.values()) if tool.stands_for_both else [contests[engine]]
                    )
                    if any(referee.wants(contest, tool.name) for contest in entered) and (
                        job := stack.enter_context(
                            draining(referee, entered[0], source, tool, engine)
                        )
                    ):
                        runners.append((tool, job, entered))
            changes = _change(source, f"call make_backlog({rows // _BACKLOG_SHARE}, {rows})")
            for tool, job, (first, *others) in runners:
                check = partial(tool.drain_difference, job)
                run = referee.time(first, tool.name, job, tool.drain(job, changes), check)
                for contest in others:
                    referee.record(contest, tool.name, run, quietly=True)


def run_huge_transaction(
    engines: Sequence[Engine], referee: Referee, source: PostgresSource, tool: Martsync
) -> None:
    """Updates every order and adds as many again, in one transaction."""
    twice = PostgresSource(source.server, replace(source.data_set, script="followed_once"))
    try:
        with ExitStack() as stack:
            contests = {e: Contest(f"transaction-{e}", "one-transaction") for e in engines}
            jobs = {
                engine: stack.enter_context(draining(referee, contest, twice, tool, engine))
                for engine, contest in contests.items()
            }
            columns = ", ".join(column.name for column in twice.tables[0].columns[1:])
            changes = _change(
                twice,
                "update orders set quantity = quantity + 1; "
                f"insert into orders select -id, {columns} from orders",
            )
            for engine, job in jobs.items():
                if job:
                    check = partial(tool.drain_difference, job)
                    referee.time(contests[engine], tool.name, job, tool.drain(job, changes), check)
    finally:
        twice.discard()


def _change(source: PostgresSource, script: str) -> int:
    """Returns how many orders it changed."""
    with psycopg.connect(source.url, autocommit=True) as connection:

        def changed_rows() -> int:
            connection.execute("select pg_stat_force_next_flush()")
            [(count,)] = connection.execute(_CHANGED_ROWS)
            return int(count)

        before = changed_rows()
        connection.execute("set synchronous_commit = off")
        connection.execute(script)
        changes = changed_rows() - before
    source.note_change()
    return changes
