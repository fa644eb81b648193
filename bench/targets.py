"""The figures that martsync must reach and aims for, and whether it did."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from bench.results import Contest, Entries, Outcome, Results

Level = Literal["must", "aim"]

MARTSYNC = "martsync"
PLAIN_LOAD = "plain-load"  # martsync's own first load, where that is the yardstick.
STREAM = "stream"  # The floor that leaves no copy.
BY_HAND = "by-hand"  # The SQL that builds a star from nothing.
TENTH = "a-tenth"  # martsync itself, with a tenth of the facts.
OURS = (MARTSYNC, PLAIN_LOAD)
MEGABYTE = 2**20
PAGE_SECONDS = 1.0  # Each page of the dashboard, and `status`.
IDLE_CORE_SHARE = 0.01
INTERFACE_SHARE = 1.05  # Of the command's time, through the library or Python.

_PIPELINES = ("ingestr", "dlt", "sling")
_PEERS = ("duckdb-ext", "adbc", "pgcopydb", *_PIPELINES)


@dataclass(frozen=True)
class SpeedTarget:
    """martsync is at least `factor` times as fast as the fastest of the rivals."""

    level: Level
    factor: float
    rivals: tuple[str, ...]
    otherwise: SpeedTarget | None = None  # Applies when no rival gave a usable time.

    def fastest_rival(self, entries: Entries) -> str | None:
        usable = [name for name in self.rivals if name in entries and not entries[name].is_faulty]
        return min(usable, key=lambda name: entries[name].seconds, default=None)

    def __str__(self) -> str:
        rivals = "every peer" if self.rivals == _PEERS else ", ".join(self.rivals)
        if self.factor < 1:
            return f"within {1 / self.factor:.2g}x of {rivals}"
        return f"no slower than {rivals}" if self.factor == 1 else f"{self.factor:g}x {rivals}"


_CHANGED = (SpeedTarget("must", 4, _PEERS), SpeedTarget("aim", 10, _PEERS))
_UNCHANGED = (SpeedTarget("must", 10, _PEERS), SpeedTarget("aim", 20, _PEERS))
_CURSOR = (SpeedTarget("must", 3, _PIPELINES),)
_STAR_BUILD = (SpeedTarget("must", 1 / 1.2, (BY_HAND,)),)
_FILES = (SpeedTarget("must", 1 / 1.2, ("duckdb-read",)),)

_BACKLOG = (
    SpeedTarget("must", 1, ("subscription",)),
    SpeedTarget("must", 3, ("debezium", "ingestr")),
    SpeedTarget("aim", 2, ("subscription",)),
)
# From a commit to its being seen, in seconds at the 99th percentile.
LATENCY_TARGETS: dict[str, dict[Level, float]] = {
    "latency-duckdb": {"must": 0.25, "aim": 0.1},
    "latency-postgres": {"must": 0.25, "aim": 0.1},
    "models-duckdb": {"must": 1, "aim": 0.25},
    "models-postgres": {"must": 1, "aim": 0.25},
}
SPEED_TARGETS: dict[str, tuple[SpeedTarget, ...]] = {
    "load-duckdb": (
        SpeedTarget("must", 2, _PIPELINES),
        SpeedTarget("must", 1, ("duckdb-ext",)),
        SpeedTarget("must", 1.5, ("adbc",)),
        SpeedTarget("aim", 2, _PEERS),
        SpeedTarget("aim", 1 / 1.4, (STREAM,)),
    ),
    "load-postgres": (
        SpeedTarget("must", 1.6, ("pgcopydb",)),
        SpeedTarget("must", 1, ("pipes",)),
        SpeedTarget("aim", 2, _PEERS),
    ),
    "changed-duckdb": _CHANGED,
    "changed-postgres": _CHANGED,
    "unchanged-duckdb": _UNCHANGED,
    "unchanged-postgres": _UNCHANGED,
    "cursor-duckdb": _CURSOR,
    "cursor-postgres": _CURSOR,
    **{
        f"mariadb-{stage}-{engine}": (SpeedTarget("must", 2, _PIPELINES),)
        for stage in ("load", "changed")
        for engine in ("duckdb", "postgres")
    },
    "backlog-duckdb": _BACKLOG,
    "backlog-postgres": _BACKLOG,
    # These are shown beside a floor, and have no target.
    **dict.fromkeys(LATENCY_TARGETS, ()),
    **{
        f"distant-{end}-{stage}": ()
        for end in ("source", "warehouse")
        for stage in ("load", "changed", "unchanged")
    },
    "odbc": (),
    "sqlserver-in": (),
    "sqlserver-out": (),
    "verify": (SpeedTarget("must", 2, ("reladiff",), SpeedTarget("must", 1, (PLAIN_LOAD,))),),
    "history": (SpeedTarget("must", 3, ("dbt",)),),
    "mask": (SpeedTarget("must", 1 / 1.5, (PLAIN_LOAD,)),),
    **{f"star-build-{engine}": _STAR_BUILD for engine in ("duckdb", "postgres")},
    "star-changed-duckdb": (SpeedTarget("must", 5, (BY_HAND,)), SpeedTarget("must", 10, ("dbt",))),
    "star-changed-postgres": (
        SpeedTarget("must", 20, (BY_HAND,)),
        SpeedTarget("must", 10, ("dbt",)),
        SpeedTarget("must", 1 / 3, (TENTH,)),
    ),
    "files-csv": _FILES,
    "files-parquet": _FILES,
}

MEMORY_TARGETS: dict[Level, int] = {"must": 512 * MEGABYTE, "aim": 300 * MEGABYTE}


@dataclass(frozen=True)
class Verdict:
    subject: str
    level: Level
    target: str
    met: bool | None  # None when the runs give no basis for saying.
    evidence: str


def judge(results: Results) -> list[Verdict]:
    """Covers the contests in which martsync ran."""
    contests = {
        contest: entries for contest, entries in results.items() if entries.keys() & set(OURS)
    }
    verdicts = [
        v for contest, entries in contests.items() for v in _judge_contest(contest, entries)
    ]
    return verdicts + list(_judge_memory(contests))


def _judge_contest(contest: Contest, entries: Entries) -> Iterator[Verdict]:
    for name in OURS:
        if name in entries and entries[name].outcome is not Outcome.RIGHT:
            worst = entries[name].worst
            yield Verdict(str(contest), "must", "a right result", False, f"{name}: {worst.outcome}")
            return
    for level, limit in LATENCY_TARGETS.get(contest.case, {}).items():
        seconds = entries[MARTSYNC].seconds
        evidence = f"{seconds * 1000:.0f} ms at the 99th percentile"
        yield Verdict(str(contest), level, f"{limit * 1000:g} ms", seconds <= limit, evidence)
    if len(entries) > 1:
        for target in SPEED_TARGETS[contest.case]:
            yield _judge_speed(contest, target, entries)


def _judge_speed(contest: Contest, target: SpeedTarget, entries: Entries) -> Verdict:
    rival = target.fastest_rival(entries)
    if rival is None and target.otherwise:
        return _judge_speed(contest, target.otherwise, entries)
    if rival is None:
        return Verdict(str(contest), target.level, str(target), None, "no right result to compare")
    ratio = entries[rival].seconds / entries[MARTSYNC].seconds
    met: bool | None = ratio >= target.factor
    if target.factor < 1:
        evidence = f"{1 / ratio:.2f}x the time of {rival}"
    else:
        evidence = f"{ratio:.2f}x {rival}"
    if entries[rival].outcome is Outcome.STOPPED:
        met, evidence = met or None, f"{evidence}, which was stopped unfinished"
    return Verdict(str(contest), target.level, str(target), met, evidence)


def _judge_memory(contests: Results) -> Iterator[Verdict]:
    for data_set in dict.fromkeys(contest.data_set for contest in contests):
        peaks = [
            (ours.peak_bytes, contest.case)
            for contest, entries in contests.items()
            if contest.data_set == data_set
            and (ours := entries.get(MARTSYNC))
            and not ours.is_faulty
        ]
        if not peaks:
            continue
        peak, case = max(peaks)
        for level, limit in MEMORY_TARGETS.items():
            target, evidence = f"{limit // MEGABYTE} MB", f"{peak / MEGABYTE:.0f} MB in {case}"
            yield Verdict(f"memory, {data_set}", level, target, peak <= limit, evidence)
