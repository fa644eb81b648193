"""What a row costs each part of a Citus cluster, which must run on this machine."""

import os
import resource
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.datasets import SQL_FOLDER
from tests.harness.citus_database import CLUSTER_URL, NO_CLUSTER, CitusDatabase
from tests.harness.postgres_database import PostgresDatabase, add_roles
from tests.harness.postgres_server import PostgresServer, find_bin_dir
from tests.harness.project import Project

_SHARDS = 8
_PARTS = ("wall", "martsync", "coordinator", "workers")
_CHECKSUM = "select count(*), sum(hashtext(row(id, quantity, status, ref)::text)) from {}"
_SERVER_ID = "select split_part(pg_read_file('postmaster.pid'), E'\\n', 1)"


def _processor_seconds(server: int) -> float:
    """Of the server and of its children, living or not."""
    ticks = 0
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = status.read_text().rpartition(")")[2].split()
            if server in (int(status.parent.name), int(fields[1])):
                ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def _timed_sync(project: Project, coordinator: int, workers: list[int]) -> list[float]:
    def clocks() -> list[float]:
        own = resource.getrusage(resource.RUSAGE_CHILDREN)
        on_workers = sum(map(_processor_seconds, workers))
        in_martsync = own.ru_utime + own.ru_stime
        return [time.perf_counter(), in_martsync, _processor_seconds(coordinator), on_workers]

    before = clocks()
    project.sync()
    spent = [after - start for start, after in zip(before, clocks(), strict=True)]
    wanted = project.source.rows(_CHECKSUM.format("orders"))
    if project.warehouse.rows(_CHECKSUM.format("shop.orders")) != wanted:
        raise RuntimeError("the copy is wrong")
    return spent


def _run_script(source: PostgresDatabase, name: str, variable: str) -> None:
    psql = [find_bin_dir() / "psql", "-Xq", "-vON_ERROR_STOP=1", f"-v{variable}"]
    script = ["-f", SQL_FOLDER / name, "-c", "vacuum analyze"]
    subprocess.run([*map(str, psql + script), source.client_url], check=True)


def _measure(project: Project, rows: int, rounds: int) -> None:
    citus = project.warehouse
    [(coordinator,)] = citus.as_superuser(_SERVER_ID)
    workers = citus.as_superuser(f"select result from run_command_on_workers($${_SERVER_ID}$$)")
    servers = (int(coordinator), [int(worker) for (worker,) in workers])
    times: dict[str, list[list[float]]] = defaultdict(list)
    sizes = {}
    project.source.sql("drop table if exists orders")
    _run_script(project.source, "orders.sql", f"rows={rows}")
    for seed in range(2 * rounds):
        place = "sharded" if seed % 2 else "local"
        project.configure({"shop.orders": {"distribute_by": "id"}} if seed % 2 else None)
        citus.empty()
        times[f"{place}, first load"].append(_timed_sync(project, *servers))
        size = "citus_total_relation_size" if seed % 2 else "pg_total_relation_size"
        sizes[place] = citus.value(f"select {size}('shop.orders')") / rows
        _run_script(project.source, "orders_change.sql", f"seed={seed}")
        times[f"{place}, 1% changed"].append(_timed_sync(project, *servers))
        times[f"{place}, nothing changed"].append(_timed_sync(project, *servers))
    print(f"{rows:,} rows; bytes for each:", {place: round(size) for place, size in sizes.items()})
    for work, runs in times.items():
        medians = zip(_PARTS, map(median, zip(*runs, strict=True)), strict=True)
        print(f"  {work}:", ", ".join(f"{part} {seconds:.2f} s" for part, seconds in medians))


def run(rounds: int, scale: float) -> int:
    """Returns the exit status."""
    if not CLUSTER_URL:
        print(f"nothing ran: {NO_CLUSTER}", file=sys.stderr)
        return 2
    with (
        TemporaryDirectory() as folder,
        PostgresServer({}) as server,
        closing(CitusDatabase()) as citus,
    ):
        add_roles(server)
        citus.as_superuser(f"alter database {citus.name} set citus.shard_count = {_SHARDS}")
        project = Project(Path(folder), PostgresDatabase.source(server), citus)
        for rows in (2000, round(1_000_000 * scale)):
            _measure(project, rows, rounds)
    return 0
