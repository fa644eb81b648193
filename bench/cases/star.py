"""Building a star, and bringing it up to date after 1,000 changed rows.

martsync keeps the star up inside the sync that copies the rows. Its time is therefore that sync's,
less the time of the same sync into a warehouse with no models, which is where its rivals then work.
"""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import psycopg

from bench import star
from bench.referee import HANG_SECONDS, Referee, assess
from bench.results import Contest, Outcome, Run
from bench.source import Source
from bench.targets import BY_HAND, MARTSYNC, TENTH
from bench.tools.dbt import DbtSnapshot
from bench.tools.martsync import Martsync
from bench.tools.tool import Job, Tool
from bench.warehouses import Engine


def run(engine: Engine, referee: Referee, source: Source, tools: Sequence[Tool]) -> None:
    build, changed = (Contest(f"star-{stage}-{engine}", "star") for stage in ("build", "changed"))
    martsync = next((tool for tool in tools if isinstance(tool, Martsync)), None)
    dbt = next((tool for tool in tools if isinstance(tool, DbtSnapshot)), None)
    if martsync is None:
        return
    source.vacuum()
    with ExitStack() as stack:
        ours, plain = _copies(stack, referee, martsync, source, engine, "")
        models = martsync.sync_models(ours, star.MODELS, "mart.*")
        referee.time(build, MARTSYNC, ours, models, partial(_fault, ours))
        by_hand = referee.record(build, BY_HAND, _by_hand(plain))
        if dbt:
            plain.warehouse.execute("drop schema mart cascade")
            command = dbt.build(plain, star.dbt_files())
            if not referee.prepare(changed, dbt.name, plain, command, partial(_fault, plain)):
                dbt = None
        for _ in range(referee.rounds):
            _time_upkeep(referee, changed, MARTSYNC, martsync, ours, plain)
            if dbt and referee.wants(changed, dbt.name):
                referee.time(changed, dbt.name, plain, command, partial(_fault, plain))
        referee.record(changed, BY_HAND, by_hand, quietly=True)
    if engine == "postgres":
        tenth = referee.lab.source(source.data_set.scaled(0.1))
        with ExitStack() as stack:
            ours, plain = _copies(stack, referee, martsync, tenth, engine, TENTH)
            referee.lab.run(ours, martsync.sync_models(ours, star.MODELS), HANG_SECONDS)
            for _ in range(referee.rounds):
                _time_upkeep(referee, changed, TENTH, martsync, ours, plain)


def _copies(
    stack: ExitStack, referee: Referee, martsync: Martsync, source: Source, engine: Engine, of: str
) -> tuple[Job, Job]:
    ours, plain = (
        stack.enter_context(referee.lab.job(source, engine, owner + of))
        for owner in ("star", "plain")
    )
    for job in (ours, plain):
        referee.lab.run(job, martsync.sync_models(job, {}), HANG_SECONDS)
        job.warehouse.settle()
    return ours, plain


def _time_upkeep(
    referee: Referee, contest: Contest, name: str, martsync: Martsync, ours: Job, plain: Job
) -> None:
    ours.warehouse.settle()
    ours.source.change(ours.source.data_set.change_script)
    copying = referee.lab.run(plain, martsync.sync_models(plain, {}), HANG_SECONDS)
    both = referee.lab.run(ours, martsync.sync_models(ours, star.MODELS), HANG_SECONDS)
    run = assess(both, partial(_fault, ours))
    detail = run.detail or f"({both.seconds:.2f} s with the copying)"
    # The floor keeps a slow run of the plain sync from making the upkeep look free.
    seconds = max(both.seconds - copying.seconds, both.seconds / 10)
    referee.record(contest, name, replace(run, seconds=seconds, detail=detail))


def _by_hand(job: Job) -> Run:
    started = time.perf_counter()
    job.warehouse.execute(*star.by_hand(job.warehouse.engine))
    seconds = time.perf_counter() - started
    fault = _fault(job)
    return Run(Outcome.WRONG if fault else Outcome.RIGHT, seconds, 0, fault or "")


def _fault(job: Job) -> str | None:
    """Each aggregate equals its SQL on the star, and adds up to the source's sales."""
    with psycopg.connect(job.source.url) as connection:
        total = connection.execute("select sum(amount), count(*) from sales").fetchall()
    for name, sql in star.AGGREGATES.items():
        found = job.warehouse.execute(f"select * from mart.{name}")
        if sorted(found) != sorted(job.warehouse.execute(sql.format(**star.IN_MART).strip())):
            return f"{name} differs from its SQL"
        if job.warehouse.execute(f"select sum(amount), sum(sales) from mart.{name}") != total:
            return f"{name} does not add up to the source's sales"
    return None
