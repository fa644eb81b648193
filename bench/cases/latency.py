"""From a commit in the source to its being seen in the warehouse, at 2,000 changes a second.

Beside the load, a probe order is committed fifty times a second, and a reader asks the warehouse
again and again how many it has. A probe's latency ends with the first answer that counts it.
"""

import json
import subprocess
import sys
import threading
import time
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from statistics import median, quantiles

import psycopg

from bench.cases.following import draining, start_afresh
from bench.process import peak_bytes
from bench.referee import HANG_SECONDS, Referee
from bench.results import Contest, Outcome, Run
from bench.source import PostgresSource
from bench.tools.martsync import TOKEN, Martsync, serving
from bench.tools.subscription import Subscription
from bench.tools.tool import Job, Tool
from bench.warehouses import Engine

_CHANGES_A_SECOND = 2000
_CHANGES_AT_ONCE = 10
_WARM_UP_SECONDS = 3
_SECONDS = 20
_BETWEEN_PROBES = 0.02
_BETWEEN_READS = 0.005

_PROBE = """
insert into orders (id, customer_id, product_id, status, created_at)
values (%s, 0, 0, 'probe', now())"""

Ask = Callable[[str], int]


def run(
    case: str, engine: Engine, referee: Referee, source: PostgresSource, tools: Sequence[Tool]
) -> None:
    contest = Contest(f"{case}-{engine}", "orders")
    for _ in range(referee.rounds):
        for tool in tools:
            if isinstance(tool, Martsync):
                _run_martsync(contest, engine, referee, source, tool, star=case == "models")
            elif isinstance(tool, Subscription) and contest.case == "latency-postgres":
                _run_subscription(contest, referee, source, tool)


def _run_martsync(
    contest: Contest,
    engine: Engine,
    referee: Referee,
    source: PostgresSource,
    tool: Martsync,
    *,
    star: bool,
) -> None:
    _remove_probes(source)
    with referee.lab.job(source, engine, tool.name) as job:
        first_load = tool.follow("sync", job, star=star)
        if not referee.prepare(contest, tool.name, job, first_load, lambda: None):
            return
        job.warehouse.settle()
        count = (
            "select coalesce(max(orders), 0) from mart.sales_by_city where city = 'probe'"
            if star
            else _count_in(job.schema)
        )
        with (
            serving(job, tool.follow("serve", job, star=star)) as (pid, port),
            _reader(job, port) as ask,
        ):
            latencies = _probe(source, job, lambda: ask(count))
            peak = peak_bytes(pid)
        _record(referee, contest, tool.name, latencies, peak, tool.drain_difference(job))


def _run_subscription(
    contest: Contest, referee: Referee, source: PostgresSource, tool: Subscription
) -> None:
    _remove_probes(source)
    with draining(referee, contest, source, tool, "postgres") as job:
        if job and referee.prepare(contest, tool.name, job, tool.drain(job, 0), lambda: None):
            with _reader(job, 0) as ask:
                latencies = _probe(source, job, lambda: ask(_count_in("public")))
            _record(referee, contest, tool.name, latencies, 0, tool.drain_difference(job))


def _count_in(schema: str) -> str:
    return f"select coalesce(-min(id), 0) from {schema}.orders where id < 0"


def _remove_probes(source: PostgresSource) -> None:
    with psycopg.connect(source.url) as connection:
        connection.execute("delete from orders where id < 0")
    start_afresh(source)


def _record(
    referee: Referee,
    contest: Contest,
    tool: str,
    latencies: Sequence[float],
    peak: int,
    fault: str | None,
) -> None:
    print(f"{contest}: {tool} has a median of {median(latencies):.3f} s", file=sys.stderr)
    outcome = Outcome.WRONG if fault else Outcome.RIGHT
    referee.record(contest, tool, Run(outcome, quantiles(latencies, n=100)[98], peak, fault or ""))


@contextmanager
def _reader(job: Job, port: int) -> Iterator[Ask]:
    """A DuckDB file is read through serve, which holds it."""
    if job.warehouse.engine == "postgres":
        with psycopg.connect(job.warehouse.address, autocommit=True) as connection:
            yield lambda sql: int(connection.execute(sql).fetchall()[0][0])
        return

    def ask(sql: str) -> int:
        with closing(HTTPConnection("127.0.0.1", port)) as http:
            http.request("POST", "/api/query", sql, {"Authorization": f"Bearer {TOKEN}"})
            return int(json.loads(http.getresponse().read().splitlines()[1])[0])

    yield ask


def _probe(source: PostgresSource, job: Job, count: Callable[[], int]) -> list[float]:
    """Each probe's latency, in seconds. It returns once the warehouse has every change."""
    script = job.write(
        "load.sql", f"select change_orders({_CHANGES_AT_ONCE}, {source.data_set.rows})"
    )
    load = [str(source.server.bin_dir / "pgbench"), "--no-vacuum", "-c2", "-Mprepared"]
    load += [f"-R{_CHANGES_A_SECOND // _CHANGES_AT_ONCE}", f"-T{_WARM_UP_SECONDS + _SECONDS}"]
    committed: list[float] = []
    ended = threading.Event()

    def commit_probes() -> None:
        try:
            with (
                psycopg.connect(source.url, autocommit=True) as connection,
                subprocess.Popen(
                    [*load, f"-f{script}", source.url], stdout=subprocess.DEVNULL
                ) as busy,
            ):
                for is_last in iter(lambda: busy.poll() is not None, None):
                    connection.execute(_PROBE, [-len(committed) - 1])
                    committed.append(time.perf_counter())
                    if is_last:
                        break
                    time.sleep(_BETWEEN_PROBES)
            if busy.returncode != 0:
                raise RuntimeError("pgbench failed")
        finally:
            ended.set()

    counts, times = [0], [time.perf_counter()]
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(commit_probes)
        while not ended.is_set() or counts[-1] < len(committed):
            counts.append(count())
            times.append(time.perf_counter())
            if times[-1] - times[0] > HANG_SECONDS:
                raise RuntimeError("the warehouse has stopped following")
            time.sleep(_BETWEEN_READS)
    writer.result()
    source.note_change()
    return [
        max(0.0, times[bisect_left(counts, number)] - at)
        for number, at in enumerate(committed, 1)
        if at - committed[0] >= _WARM_UP_SECONDS
    ]
