"""Times the dashboard and `status` on 1,000 tables and a year of runs, and an idle `serve`."""

import json
import os
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from bench.targets import IDLE_CORE_SHARE, PAGE_SECONDS
from tests.harness.browser import Browser
from tests.harness.duckdb_database import DuckdbDatabase
from tests.harness.postgres_database import PostgresDatabase, add_roles, scratch_server
from tests.harness.project import Folder
from tests.harness.serve import LISTEN, Serve

TABLES = 1000
RUNS_A_DAY = {"duckdb": 96, "postgres": 24}
IDLE_SECONDS = 10

# Each past run has a row for each table. One table in 20 changes, and one in 2,000 fails.
_PAST = """
create table martsync.past as
select n, id - n * {step} as id, started_at - n * interval '{step} microseconds' as started_at
from martsync.runs, generate_series(1, {runs}) as numbers(n);
insert into martsync.run_tables
select id, name, case when luck % 2000 = 1 then 'failed' when luck % 20 = 0 then 'synced'
  else 'unchanged' end, 'auto', case when luck % 20 = 0 then luck % 700 else 0 end,
  case when luck % 20 = 0 then luck % 300 else 0 end, 0, 10, luck % 90 / 1000.0, 2 + luck % 5, null
from (select id, name, (n * 7919 + place * place * 31 + n * place) % 100003 as luck
      from martsync.past, (select name, row_number() over () as place from martsync.tables) t) r
order by id;
insert into martsync.runs
select id, 'martsync', 'sync', 'sync', started_at, 2 + n % 7 / 10.0,
  case when failed > 0 then 'failed' else 'ok' end, {tables}, changed, failed, added, altered, 0,
  {tables} * 10, 6, null
from martsync.past join (
  select run_id as id, sum(inserted) as added, sum(updated) as altered,
    count(*) filter (where outcome = 'synced') as changed,
    count(*) filter (where outcome = 'failed') as failed
  from martsync.run_tables group by 1) sums using (id);
insert into martsync.events
select started_at, name, 'error', name || ': a value was refused', id, 'stage', '22003'
from martsync.run_tables join martsync.past on id = run_id where outcome = 'failed';
drop table martsync.past;
analyze"""


def fill(folder: Any, warehouse: Any, scale: float) -> None:
    """Syncs the tables once, and makes up the runs before that."""
    with closing(sqlite3.connect(folder.path / "shop.db")) as source:
        source.executescript(
            "begin;"
            + "".join(
                f"create table t{n} (id integer primary key, {', '.join('abcdefghijk')});"
                f"insert into t{n} (id) values (1), (2);"
                for n in range(TABLES)
            )
            + "commit"
        )
    project = {
        "sources": {"shop": "shop.db"},
        "warehouse": warehouse.url,
        "tables": {"shop.*": {"freshness": "1h"}},
        "schedules": [{"cron": "@yearly"}],
        "serve": LISTEN,
        "retention": "400d",
    }
    folder.write(json.dumps(project))
    folder.sync()
    a_day = RUNS_A_DAY[warehouse.engine]
    runs = round(365 * a_day * scale)
    past = _PAST.format(step=86_400_000_000 // a_day, runs=runs, tables=TABLES)
    if warehouse.engine == "duckdb":
        warehouse.sql(f"set enable_progress_bar = false; {past}")
        return
    # To build the indexes afterwards takes a fraction of the time.
    indexes = dict(
        warehouse.rows("select indexname, indexdef from pg_indexes where tablename = 'run_tables'")
    )
    drops = [f"drop index martsync.{name}" for name in indexes]
    warehouse.sql(";".join(["set statement_timeout = 0", *drops, past, *indexes.values()]))


def _median_seconds(work: Callable[[], object], rounds: int) -> float:
    times = []
    for _ in range(rounds):
        time.sleep(1)  # Or serve would answer from its last look at the warehouse.
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def _processor_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def _measure(folder: Any, browser: Any, rounds: int) -> Iterator[tuple[str, float, float]]:
    """What was measured, the figure, and its target."""

    def visit(page: str, text: str, choice: str = "") -> None:
        if choice:
            browser.click("button", choice)
        else:
            browser.open(f"{serve.url}/#/{page}", text)
        while browser.texts("main[aria-busy]"):
            time.sleep(0.005)

    def status() -> None:
        folder.run("status").expect(0)

    yield "status, s", _median_seconds(status, rounds), PAGE_SECONDS
    with Serve(folder) as serve:
        serve.wait_until_idle()
        yield "status beside serve, s", _median_seconds(status, rounds), PAGE_SECONDS
        for page, text, choices in (
            ("", "Activity", ["1y"]),
            ("tables/shop.t500", "Activity", ["1y"]),
            ("runs", "Run log", []),
            (f"runs/{serve.runs()[0]['id']}", "Run of", []),
            ("errors", "By day", ["1y"]),
            ("graph", "What is built", []),
        ):
            for choice in ("", *choices):
                seconds = _median_seconds(partial(visit, page, text, choice), rounds)
                yield f"page #/{page} {choice}, s", seconds, PAGE_SECONDS
        browser.call("Page.navigate", url="about:blank")
        before = _processor_seconds(serve.run.pid)
        time.sleep(IDLE_SECONDS)
        share = (_processor_seconds(serve.run.pid) - before) / IDLE_SECONDS
        yield "idle, % of a core", share * 100, IDLE_CORE_SHARE * 100


def run(rounds: int, scale: float, engines: tuple[str, ...] = tuple(RUNS_A_DAY)) -> int:
    """Prints each figure beside its target. Returns 1 if any is missed."""
    missed = False
    print(f"{len(os.sched_getaffinity(0))} cores, {TABLES} tables, scale {scale:g}")
    for engine in engines:
        with ExitStack() as stack:
            path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="martsync-bench-")))
            if engine == "duckdb":
                warehouse = DuckdbDatabase(path / "warehouse.duckdb")
            else:
                server = stack.enter_context(scratch_server())
                add_roles(server)
                warehouse = stack.enter_context(closing(PostgresDatabase.warehouse(server)))
            fill(Folder(path), warehouse, scale)
            browser = stack.enter_context(closing(Browser(path / "chromium")))
            for what, figure, target in _measure(Folder(path), browser, rounds):
                missed |= figure > target
                verdict = "MISSED" if figure > target else "met"
                print(
                    f"{engine:9}{what:36}{figure:7.3f}  at most {target:g}: {verdict}", flush=True
                )
    return int(missed)
