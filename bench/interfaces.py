"""The same syncs through the command, the C++ library and the Python module of a wheel."""

import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import duckdb
import psycopg

from bench.install import REPOSITORY
from bench.targets import INTERFACE_SHARE
from tests.harness.installs import environment_with, make_wheel
from tests.harness.postgres_server import PostgresServer
from tests.harness.run import BINARY

type Sync = Callable[[str, Path], float]  # From a source to a warehouse, in seconds.

_TABLE = """
    drop table if exists readings;
    create table readings as
    select i as id, md5(i::text) as station, (i * 0.37)::numeric(12, 2) as rain,
        timestamp '2026-01-01' + i * interval '1 second' as read_at
    from generate_series(1, {rows}) i;
    alter table readings add primary key (id)"""

# A job has imported the module long before it calls it.
_PYTHON = """
import martsync, sys, time
started = time.perf_counter()
martsync.sync(source=sys.argv[1], warehouse=sys.argv[2])
print(time.perf_counter() - started)"""


def _seconds(*command: str | Path) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def _interfaces(binary: Path, folder: Path) -> dict[str, Sync]:
    build, driver = binary.parent, folder / "library_sync"
    compile_driver = ["c++", "-std=c++23", "-O2", f"-I{REPOSITORY}/include", f"-o{driver}"]
    compile_driver += [f"{REPOSITORY}/bench/drivers/library_sync.cpp", f"-L{build}", "-lmartsync"]
    subprocess.run([*compile_driver, f"-Wl,-rpath,{build}"], check=True)
    python = environment_with(make_wheel(build, folder), folder / "venv") / "python"
    return {
        "command": lambda url, to: _seconds(binary, "sync", "--from", url, "--to", to),
        "library": lambda url, to: _seconds(driver, url, to),
        "python": lambda url, to: float(subprocess.check_output([python, "-c", _PYTHON, url, to])),
    }


def _time_all(
    syncs: dict[str, Sync], url: str, rows: int, rounds: int, folder: Path
) -> dict[str, dict[str, list[float]]]:
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(rounds):
        for name, sync in syncs.items():
            warehouse = folder / "warehouse.duckdb"
            times["first load"][name].append(sync(url, warehouse))
            times["nothing changed"][name].append(sync(url, warehouse))
            with duckdb.connect(warehouse, read_only=True) as copy:
                if copy.sql("select count(*) from postgres.readings").fetchall() != [(rows,)]:
                    raise RuntimeError(f"the copy through the {name} is wrong")
            warehouse.unlink()
    return times


def run(rounds: int, scale: float) -> int:
    """Returns the exit status."""
    missed = False
    with TemporaryDirectory() as scratch, PostgresServer({}) as server:
        syncs = _interfaces(BINARY, Path(scratch))
        for rows in (1000, round(2_000_000 * scale)):
            with psycopg.connect(server.url(), autocommit=True) as connection:
                connection.execute(_TABLE.format(rows=rows))
                connection.execute("vacuum analyze")
            for work, times in _time_all(syncs, server.url(), rows, rounds, Path(scratch)).items():
                command = median(times.pop("command"))
                for name, seconds in times.items():
                    share = median(seconds) / command
                    missed |= share > INTERFACE_SHARE
                    verdict = "missed" if share > INTERFACE_SHARE else "met"
                    print(f"{rows:,} rows, {work}: {command:.3f} s; {name} {share:.2f}x, {verdict}")
    return int(missed)
