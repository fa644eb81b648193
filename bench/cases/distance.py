"""Small tables, with 20 ms of network between the tool and a PostgreSQL source or warehouse."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from bench.datasets import SMALL
from bench.referee import Referee
from bench.results import Contest
from bench.source import Source
from bench.tools.martsync import Martsync
from bench.tools.tool import Job, Loader, Tool
from tests.harness.proxy import Proxy

End = Literal["source", "warehouse"]
ENDS: tuple[End, ...] = ("source", "warehouse")

_ROUND_TRIP_SECONDS = 0.02
_TABLES = (1, 100)


def run(end: End, referee: Referee, tools: Sequence[Tool]) -> None:
    lab = referee.lab
    server = lab.source_server if end == "source" else lab.warehouse_server
    with Proxy(server.port, _ROUND_TRIP_SECONDS) as proxy:
        ports = f":{server.port}/", f":{proxy.port}/"
        for tables in _TABLES:
            source = lab.source(replace(SMALL, name=f"{tables} of 200 rows", tables=tables))
            for _ in range(referee.rounds):
                for tool in tools:
                    if isinstance(tool, Loader):
                        _run_tool(end, referee, source, tool, ports)


def _run_tool(
    end: End, referee: Referee, source: Source, tool: Loader, ports: tuple[str, str]
) -> None:
    def time(stage: str) -> None:
        contest = Contest(f"distant-{end}-{stage}", source.data_set.name)
        referee.time(contest, tool.name, job, command, partial(tool.difference, job))

    first = Contest(f"distant-{end}-load", source.data_set.name)
    if not referee.wants(first, tool.name):
        return
    with referee.lab.job(source, "duckdb" if end == "source" else "postgres", tool.name) as job:
        command = tool.load(_through_proxy(job, ports))
        time("load")
        if isinstance(tool, Martsync):
            source.change(source.data_set.change_script)
            time("changed")
            source.write_elsewhere()
            time("unchanged")


def _through_proxy(job: Job, ports: tuple[str, str]) -> Job:
    """The checks go on using `job`, and are not slowed."""
    source, warehouse = copy.copy(job.source), copy.copy(job.warehouse)
    source.url = source.url.replace(*ports)
    warehouse.address = warehouse.address.replace(*ports)
    return Job(source, warehouse, job.folder)
