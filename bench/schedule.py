"""Which cases and tools there are, and the order in which the chosen ones run."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

from bench.cases import (
    copy,
    cursor,
    distance,
    files,
    following,
    history,
    latency,
    mask,
    odbc,
    push,
    star,
    verify,
    write_cost,
)
from bench.datasets import MARIADB_ORDERS, ORDERS, ORDERS_50M, PUSHED, STAR, DataSet
from bench.referee import Referee
from bench.source import Source
from bench.tools.adbc import Adbc
from bench.tools.dbt import DbtSnapshot
from bench.tools.debezium import Debezium
from bench.tools.dlt import Dlt
from bench.tools.duckdb_extension import DuckDBExtension
from bench.tools.duckdb_reader import DuckDBReader
from bench.tools.floors import CopyPipes, StreamToNowhere
from bench.tools.ingestr import Ingestr
from bench.tools.martsync import Martsync
from bench.tools.odbc_clients import Freebcp, Isql
from bench.tools.pgcopydb import Pgcopydb
from bench.tools.reladiff import Reladiff
from bench.tools.sling import Sling
from bench.tools.subscription import Subscription
from bench.tools.tool import Drainer, Historian, Loader, Merger, Tool, Verifier
from bench.warehouses import ENGINES

# These run on the orders only.
_PATTERNS: dict[str, Callable[[Referee, Source, Sequence[Tool]], None]] = {
    "cursor-duckdb": partial(cursor.run, "duckdb"),
    "cursor-postgres": partial(cursor.run, "postgres"),
    "verify": verify.run,
    "history": history.run,
    "mask": mask.run,
    **{f"files-{ending}": partial(files.run, ending) for ending in files.ENDINGS},
    "odbc": odbc.run_odbc,
    "sqlserver": odbc.run_sqlserver,
}
_MEMORY = {"memory": ORDERS, "memory-50m": ORDERS_50M}

_STARS = {f"star-{engine}": partial(star.run, engine) for engine in ENGINES}
_FOLLOWING = {
    group: tuple(f"{group}-{engine}" for engine in ENGINES)
    for group in ("backlog", "latency", "models", "transaction")
}
_LOGGED = tuple(case for cases in _FOLLOWING.values() for case in cases)
_PUSHES = {f"push-{engine}": partial(push.run, engine) for engine in ENGINES}
_DISTANT = {f"distant-{end}": partial(distance.run, end) for end in distance.ENDS}
CASES = (
    *_STARS,
    *copy.CASES,
    *copy.MARIADB_CASES,
    *_PATTERNS,
    *_MEMORY,
    *_LOGGED,
    "writes",
    *_PUSHES,
    *_DISTANT,
)
GROUPS = {
    "copy": copy.CASES,
    **{stage: (f"{stage}-duckdb", f"{stage}-postgres") for stage in copy.STAGES},
    "mariadb": copy.MARIADB_CASES,
    "patterns": ("cursor-duckdb", "verify", "history", "mask"),
    "star": tuple(_STARS),
    "files": ("files-csv", "files-parquet"),
    "push": tuple(_PUSHES),
    "distant": tuple(_DISTANT),
    **_FOLLOWING,
    "following": (*_LOGGED, "writes"),
}
DEFAULT_CASES = ("copy", "patterns", "files", "mariadb")


def all_tools(martsync_binary: Path) -> list[Tool]:
    """martsync comes first and the likely fastest peers next, since they set the time limit."""
    return [
        Martsync(martsync_binary),
        StreamToNowhere(),
        CopyPipes(),
        DuckDBReader(),
        DuckDBExtension(),
        Pgcopydb(),
        Adbc(),
        Subscription(),
        Debezium(),
        Ingestr(),
        Dlt(),
        Sling(),
        Reladiff(),
        DbtSnapshot(),
        Isql(),
        Freebcp(),
    ]


def takes_part(tool: Tool, case: str) -> bool:
    if case in copy.CASES:
        return isinstance(tool, Loader) and case.endswith(tool.engines)
    if case in _STARS:
        return isinstance(tool, Martsync | DbtSnapshot)
    if case in _DISTANT:
        return isinstance(tool, Martsync | DuckDBExtension | Adbc)
    if case.startswith("files"):
        return isinstance(tool, Martsync | DuckDBReader)
    if case in copy.MARIADB_CASES:
        return isinstance(tool, Martsync | Ingestr | Dlt | Sling)
    if floor := {"odbc": Isql, "sqlserver": Freebcp}.get(case):
        return isinstance(tool, (Martsync, floor))
    if case.startswith("backlog"):
        return isinstance(tool, Drainer)
    if case == "latency-postgres":
        return isinstance(tool, Martsync | Subscription)
    if case.startswith("cursor"):
        return isinstance(tool, Merger)
    return isinstance(tool, {"verify": Verifier, "history": Historian}.get(case, Martsync))


def run(
    referee: Referee,
    tools: Sequence[Tool],
    cases: Collection[str],
    data_sets: Sequence[DataSet],
    scale: float,
) -> None:
    def is_runnable(case: str) -> bool:
        return case in cases and any(takes_part(tool, case) for tool in tools)

    copy_cases = list(filter(is_runnable, copy.CASES))
    for data_set in data_sets if copy_cases else ():
        source = referee.lab.source(data_set.scaled(scale))
        for _ in range(referee.rounds):
            copy.run_round(referee, source, tools, copy_cases)

    if ORDERS in data_sets and (mariadb_cases := list(filter(is_runnable, copy.MARIADB_CASES))):
        source = referee.lab.source(MARIADB_ORDERS.scaled(scale))
        readers = [tool for tool in tools if takes_part(tool, mariadb_cases[0])]
        for _ in range(referee.rounds):
            copy.run_round(referee, source, readers, mariadb_cases)

    # Every run's memory is measured, so these cases are one round of martsync alone.
    martsync = [tool for tool in tools if isinstance(tool, Martsync)]
    for case in filter(is_runnable, _MEMORY):
        copy.run_round(
            referee, referee.lab.source(_MEMORY[case].scaled(scale)), martsync, copy.CASES
        )

    if ORDERS in data_sets:
        for case in filter(is_runnable, _PATTERNS):
            _PATTERNS[case](referee, referee.lab.source(ORDERS.scaled(scale)), tools)

    for case in filter(is_runnable, _STARS):
        _STARS[case](referee, referee.lab.source(STAR.scaled(scale)), tools)

    for case in filter(is_runnable, _PUSHES):
        _PUSHES[case](referee, referee.lab.source(PUSHED.scaled(scale)), martsync[0])
    for case in filter(is_runnable, _DISTANT):
        _DISTANT[case](referee, [tool for tool in tools if takes_part(tool, case)])

    if logged := list(filter(is_runnable, _LOGGED)):
        _run_following(referee, tools, logged, scale)
    if is_runnable("writes"):
        write_cost.run(referee, martsync[0], scale)


def _run_following(
    referee: Referee, tools: Sequence[Tool], cases: Collection[str], scale: float
) -> None:
    engines = {group: [e for e in ENGINES if f"{group}-{e}" in cases] for group in _FOLLOWING}
    with following.logged_source(referee.lab, scale) as source:
        if engines["backlog"]:
            following.run_backlog(engines["backlog"], referee, source, tools)
        for group in ("latency", "models"):
            for engine in engines[group]:
                latency.run(group, engine, referee, source, tools)
        following.start_afresh(source)
        for tool in tools:
            if isinstance(tool, Martsync) and engines["transaction"]:
                following.run_huge_transaction(engines["transaction"], referee, source, tool)
