"""The command line of `./dev bench`."""

import argparse
import importlib
import json
import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from bench import report, schedule
from bench.datasets import DATA_SETS
from bench.install import REPOSITORY, UnavailableError
from bench.lab import open_lab
from bench.referee import Referee
from bench.targets import judge
from bench.tools.tool import Tool

_BINARY = REPOSITORY / "build" / "martsync"

_ALONE = ("serve", "cluster", "interfaces")  # Each is a module, and runs with no other case.

_DESCRIPTION = """\
Runs martsync and its peers in turn on the same data, checks every result, and prints median
times, ratios, peak memory and the targets. Exits 1 if martsync is wrong or misses a must."""

_EPILOG = """\
cases (copy and patterns run by default):
  load-duckdb, load-postgres            a first load                       group: load
  changed-duckdb, changed-postgres      a repeat run, 1% changed           group: changed
  unchanged-duckdb, unchanged-postgres  a repeat run, nothing changed      group: unchanged
  cursor-duckdb, cursor-postgres        a cursor run, 1% changed
  mariadb-load-duckdb, -postgres        a first load from MariaDB          group: mariadb
  mariadb-changed-duckdb, -postgres     a repeat run, 1% changed           group: mariadb
  verify, history, mask                 against reladiff, dbt and a plain first load
  star-duckdb, star-postgres            a star: its build and its upkeep   group: star
  files-csv, files-parquet              beside DuckDB reading the file     group: files
  odbc                                  a first load through ODBC, beside isql
  sqlserver                             into and out of MARTSYNC_TEST_SQLSERVER_URL, beside freebcp
  memory, memory-50m                    martsync alone, on 5 or 50 million orders
  backlog-duckdb, backlog-postgres      a million changes from the log     group: backlog
  latency-duckdb, latency-postgres      commit to visible, 99th percentile group: latency
  models-duckdb, models-postgres        the same, through a star schema    group: models
  transaction-duckdb, -postgres         memory, for 10 million rows in one group: transaction
  writes                                what the log and triggers cost the source's writes
  following                             those five
  push-duckdb, push-postgres            1 million rows, and 1, by each way group: push
  distant-source, distant-warehouse     small tables, 20 ms away           group: distant
  serve                                 alone: the dashboard with a year of runs, and an idle serve
  cluster                               alone: what a row costs on MARTSYNC_TEST_CITUS_URL
  interfaces                            alone: the library and Python beside the command
  copy                                  load, changed and unchanged
  patterns                              cursor-duckdb, verify, history and mask, on orders

To save time, a peer runs again only while its time could decide a target, and is stopped when
far behind both martsync and another peer; its time then shows as a lower bound. Memory is that
of the tool's process tree, without the servers."""


def _names(known: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = text.split(",")
        if unknown := [name for name in names if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(known)}")
        return names

    return parse


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=_DESCRIPTION,
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    data_sets = [data_set.name for data_set in DATA_SETS]
    tools = [tool.name for tool in schedule.all_tools(_BINARY)]
    for option, known, listing in (
        ("--case", [*schedule.CASES, *schedule.GROUPS, *_ALONE], "see below"),
        ("--data", data_sets, ", ".join(data_sets)),
        ("--tool", tools, ", ".join(tools)),
    ):
        add(option, type=_names(known), action="extend", metavar="NAME,...", help=listing)
    add("--rounds", type=int, default=3, metavar="N", help="default: 3")
    add("--scale", type=float, default=1, metavar="F", help="multiplies the data, as in 0.02")
    add("--thorough", action="store_true", help="run every tool in every round, to its end")
    add("--keep", type=Path, metavar="DIR", help="keep the generated data here for next time")
    add("--json", type=Path, metavar="FILE", help="also write every run and verdict here")
    add("--martsync", type=Path, default=_BINARY, metavar="FILE", help="default: build/martsync")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or arguments.scale <= 0:
        parser.error("--rounds and --scale must be above zero")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"--json: there is no folder {arguments.json.parent}")
    return arguments


def _install(tools: Sequence[Tool]) -> tuple[list[Tool], dict[str, str]]:
    """Returns the tools that are ready, and why the others are not."""
    skipped = {}
    for tool in tools:
        try:
            tool.install()
        except UnavailableError as reason:
            skipped[tool.name] = str(reason)
            print(f"skipping {tool.name}: {reason}", file=sys.stderr)
    return [tool for tool in tools if tool.name not in skipped], skipped


def main() -> int:
    arguments = _parse_arguments()
    if arguments.case in ([name] for name in _ALONE):
        os.environ["MARTSYNC_BINARY"] = str(arguments.martsync)
        # The tests' harness reads that variable as it is imported.
        alone = importlib.import_module(f"bench.{arguments.case[0]}")
        status: int = alone.run(arguments.rounds, arguments.scale)
        return status
    asked_for = arguments.case or schedule.DEFAULT_CASES
    cases = {case for name in asked_for for case in schedule.GROUPS.get(name, (name,))}
    data_sets = [d for d in DATA_SETS if not arguments.data or d.name in arguments.data]
    tools, skipped = _install(
        [
            tool
            for tool in schedule.all_tools(arguments.martsync)
            if not arguments.tool or tool.name in arguments.tool
            if any(schedule.takes_part(tool, case) for case in cases)
        ]
    )

    with open_lab(arguments.keep) as lab:
        referee = Referee(lab, arguments.rounds, arguments.thorough)
        schedule.run(referee, tools, cases, data_sets, arguments.scale)
    if not referee.results:
        print("nothing ran: no available tool has such a case on such data", file=sys.stderr)
        return 2

    verdicts = judge(referee.results)
    setting = {"cores": len(os.sched_getaffinity(0)), "scale": arguments.scale}
    print(f"{setting['cores']} cores, scale {arguments.scale:g}; the targets are for scale 1\n")
    print(report.as_text(tools, skipped, referee.results, verdicts))
    if arguments.json:
        document = setting | report.as_json(tools, skipped, referee.results, verdicts)
        arguments.json.write_text(json.dumps(document, indent=2) + "\n")
    return int(any(verdict.level == "must" and verdict.met is False for verdict in verdicts))


if __name__ == "__main__":
    # Unwinding stops the servers and the running tool.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
