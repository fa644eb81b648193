"""Pushing a million orders into an empty push table, and then single ones, through each door."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import psycopg

from bench.cases.files import export
from bench.process import peak_bytes
from bench.referee import HANG_SECONDS, Referee
from bench.results import Contest, Outcome, Run
from bench.source import Source
from bench.tools.martsync import TOKEN, Martsync, serving
from bench.tools.tool import Job
from bench.warehouses import Engine

_SINGLE_ROWS = 9

Push = Callable[[Path], Run]  # Pushes a CSV file that has a header.


def run(engine: Engine, referee: Referee, source: Source, tool: Martsync) -> None:
    doors = {"file": _by_file, "http": _by_http}
    if engine == "postgres":
        doors |= {"sql": _by_sql, "plain-table": _to_plain_table}
    with tempfile.TemporaryDirectory(dir=referee.lab.scratch) as scratch:
        many, *singles = _split(export(source, Path(scratch), "csv"))
        for _ in range(referee.rounds):
            for name, door in doors.items():
                with referee.lab.job(source, engine, name) as job:
                    with door(referee, tool, job) as push:
                        runs = {"many rows": [push(many)]}
                        job.warehouse.settle()
                        runs["one row"] = list(map(push, singles))
                    _record(referee, job, name, runs)


def _record(referee: Referee, job: Job, door: str, runs: dict[str, list[Run]]) -> None:
    fault = job.warehouse.difference(job.source, job.schema)
    for size, some in runs.items():
        for each in some:
            judged = Run(Outcome.WRONG, each.seconds, each.peak_bytes, fault) if fault else each
            referee.record(
                Contest(f"push-{job.warehouse.engine}", size), door, judged, quietly=True
            )


def _split(file: Path) -> Sequence[Path]:
    """Into one big file, and then some of one row each."""
    header, *lines = file.read_bytes().splitlines(keepends=True)
    parts = [lines[_SINGLE_ROWS:], *([line] for line in lines[:_SINGLE_ROWS])]
    files = [file.with_stem(str(number)) for number in range(len(parts))]
    for each, part in zip(files, parts, strict=True):
        each.write_bytes(header + b"".join(part))
    return files


def _set_up(referee: Referee, tool: Martsync, job: Job) -> None:
    finished = referee.lab.run(job, tool.for_pushes(job, "sync"), HANG_SECONDS)
    if finished.status != 0:
        raise RuntimeError(f"the push table was not made: {finished.last_words}")


@contextmanager
def _by_file(referee: Referee, tool: Martsync, job: Job) -> Iterator[Push]:
    def push(file: Path) -> Run:
        command = tool.for_pushes(job, "push", f"{job.schema}.orders", file)
        finished = referee.lab.run(job, command, HANG_SECONDS)
        return Run(Outcome.RIGHT, finished.seconds, finished.peak_bytes)

    _set_up(referee, tool, job)
    yield push


@contextmanager
def _by_http(referee: Referee, tool: Martsync, job: Job) -> Iterator[Push]:
    def push(file: Path) -> Run:
        body, started = file.read_bytes(), time.perf_counter()
        with closing(HTTPConnection("127.0.0.1", port)) as http:
            path = f"/api/push/{job.schema}.orders"
            http.request("POST", path, body, {"Authorization": f"Bearer {TOKEN}"})
            http.getresponse().read()
        return Run(Outcome.RIGHT, time.perf_counter() - started, peak_bytes(pid))

    _set_up(referee, tool, job)
    with serving(job, tool.for_pushes(job, "serve")) as (pid, port):
        yield push


@contextmanager
def _by_sql(referee: Referee, tool: Martsync, job: Job) -> Iterator[Push]:
    _set_up(referee, tool, job)
    with _copying(job) as push:
        yield push


@contextmanager
def _to_plain_table(referee: Referee, tool: Martsync, job: Job) -> Iterator[Push]:
    """The floor: a table with a primary key and no trigger."""
    [table] = job.source.tables
    statements = table.create_statement(job.schema), table.key_statement(job.schema)
    job.warehouse.execute(f"create schema {job.schema}", *statements)
    with _copying(job) as push:
        yield push


@contextmanager
def _copying(job: Job) -> Iterator[Push]:
    def push(file: Path) -> Run:
        body, started = file.read_bytes(), time.perf_counter()
        columns = ", ".join(column.name for column in job.source.tables[0].columns)
        statement = f"copy {job.schema}.orders ({columns}) from stdin csv header"
        with connection.cursor().copy(statement) as rows:
            rows.write(body)
        return Run(Outcome.RIGHT, time.perf_counter() - started, 0)

    with psycopg.connect(job.warehouse.address, autocommit=True) as connection:
        yield push
