"""The results as tables for a person, and as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from bench.results import Entries, Entry, Outcome, Results
from bench.targets import MARTSYNC, MEGABYTE, Verdict
from bench.tools.tool import Tool

_VERDICT_WORDS = {True: "met", False: "MISSED", None: "not judged"}


def as_text(
    tools: Sequence[Tool], skipped: Mapping[str, str], results: Results, verdicts: Sequence[Verdict]
) -> str:
    setups = [[tool.name, " ".join(tool.packages[:1]), tool.settings] for tool in tools]
    setups += [[name, "skipped", reason] for name, reason in skipped.items()]
    sections = [_section("tools", setups)]
    for contest, entries in results.items():
        header = ["tool", "median s", "range s", "runs", "/martsync", "peak MB", "result"]
        names = sorted(entries, key=lambda name: (entries[name].is_faulty, entries[name].seconds))
        rows = [[name, *_cells(entries[name], entries)] for name in names]
        is_repeat = contest.case.startswith(("changed", "unchanged"))
        title = f"{contest} (a peer's time is its reload)" if is_repeat else str(contest)
        sections.append(_section(title, [header, *rows], numeric=range(1, 6)))
    rows = [[v.subject, v.level, v.target, _VERDICT_WORDS[v.met], v.evidence] for v in verdicts]
    sections.append(_section("targets", rows or [["none judged: martsync did not run"]]))
    return "\n\n".join(sections)


def as_json(
    tools: Sequence[Tool], skipped: Mapping[str, str], results: Results, verdicts: Sequence[Verdict]
) -> dict[str, object]:
    return {
        "tools": {t.name: {"packages": t.packages, "settings": t.settings} for t in tools},
        "skipped": dict(skipped),
        "results": [
            {
                **contest._asdict(),
                "tool": name,
                "outcome": entry.outcome,
                "median_seconds": entry.seconds,
                "ratio_to_martsync": _ratio(entry, entries),
                "peak_bytes": entry.peak_bytes,
                "runs": [asdict(run) for run in entry.runs],
            }
            for contest, entries in results.items()
            for name, entry in entries.items()
        ],
        "targets": [asdict(verdict) for verdict in verdicts],
    }


def _ratio(entry: Entry, entries: Entries) -> float | None:
    ours = entries.get(MARTSYNC)
    if ours is None or ours.outcome is not Outcome.RIGHT or entry.is_faulty:
        return None
    return entry.seconds / ours.seconds


def _cells(entry: Entry, entries: Entries) -> list[str]:
    result = f"{entry.outcome}: {entry.worst.detail}" if entry.is_faulty else entry.outcome
    if entry.outcome is Outcome.FAILED:
        return ["", "", "", "", "", result]
    over = ">" if entry.outcome is Outcome.STOPPED else ""
    times = [run.seconds for run in entry.runs]
    ratio = _ratio(entry, entries)
    digits = 2 if entry.seconds >= 1 else 3
    return [
        f"{over}{entry.seconds:.{digits}f}",
        f"{min(times):.{digits}f}-{max(times):.{digits}f}" if len(times) > 1 else "",
        str(len(times)),
        f"{over}{ratio:.2f}x" if ratio else "",
        f"{over}{entry.peak_bytes / MEGABYTE:.0f}",
        result,
    ]


def _section(title: str, rows: Sequence[Sequence[str]], numeric: Sequence[int] = ()) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [title]
    for row in rows:
        cells = (
            cell.rjust(width) if index in numeric else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        lines.append(("  " + "  ".join(cells)).rstrip())
    return "\n".join(lines)
