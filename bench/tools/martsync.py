"""martsync itself, with its default settings."""

import json
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from bench.install import UnavailableError
from bench.process import Command, Finished
from bench.tables import KEY
from bench.tools.tool import Drainer, Historian, Job, Merger, Verifier

TOKEN = "a-token-for-the-benchmarks"
_TYPE_NAMES = {"double precision": "double", "timestamp with time zone": "timestamptz"}
_SERVE = {"listen": "127.0.0.1:0", "token": TOKEN}


def _star(schema: str) -> dict[str, object]:
    return {
        "mart.dim_customer": {
            "kind": "dimension",
            "sql": f"select id, name, city from {schema}.customers",
            "key": ["id"],
            "track": ["city"],
            "surrogate_key": "customer_key",
        },
        "mart.fact_sales": {
            "kind": "fact",
            "sql": f"select id, customer_id, created_at, price from {schema}.orders",
            "key": ["id"],
            "time": "created_at",
            "dimensions": {
                "customer_key": {"dimension": "mart.dim_customer", "by": ["customer_id"]}
            },
        },
        "mart.sales_by_city": {
            "sql": "select city, count(*) as orders, sum(price) as revenue from mart.fact_sales "
            "join mart.dim_customer using (customer_key) group by city",
            "key": ["city"],
        },
    }


@contextmanager
def serving(job: Job, command: Command) -> Iterator[tuple[int, int]]:
    """Gives its process and its port."""
    log = job.folder / "serve.log"
    with (
        log.open("wb") as errors,
        subprocess.Popen(command.arguments, env={"HOME": str(job.folder)}, stderr=errors) as serve,
    ):
        try:
            while not (port := re.search(r"Listening on \S+:(\d+)", log.read_text())):
                if serve.poll() is not None:
                    raise RuntimeError(f"serve did not start: {log.read_text()}")
                time.sleep(0.01)
            yield serve.pid, int(port[1])
        finally:
            serve.terminate()


class Martsync(Merger, Verifier, Historian, Drainer):
    name = "martsync"
    settings = "defaults"
    valid_from = "_valid_from"
    valid_to = "_valid_to"

    def __init__(self, binary: Path) -> None:
        self._binary = binary.resolve()

    def install(self) -> None:
        if not self._binary.exists():
            raise UnavailableError(f"{self._binary} is missing; ./dev build makes it")

    def load(self, job: Job) -> Command:
        """The same command is the repeat run."""
        ends = ["--from", job.source.url, "--to", job.warehouse.address]
        return Command([self._binary, "sync", *ends, "--format", "json"])

    def load_file(self, job: Job, file: Path) -> Command:
        ends = ["--from", str(file.parent), "--to", job.warehouse.address]
        return Command([self._binary, "sync", *ends, "--format", "json"])

    def load_between(self, source: str, job: Job, warehouse: str = "") -> Command:
        ends = ["--from", source, "--to", warehouse or job.warehouse.address]
        return Command([self._binary, "sync", *ends, "--format", "json"])

    def load_table(self, source: str, table: str, job: Job) -> Command:
        """`table` is SCHEMA.TABLE, and lands under that name."""
        project = {
            "sources": {"other": {"url": source, "include": [table]}},
            "warehouse": job.warehouse.address,
            "tables": {f"other.{table}": {"as": table}},
        }
        project_file = job.write("martsync.yaml", project)
        return Command([self._binary, "sync", "-c", project_file, "--format", "json"])

    def load_project(self, job: Job) -> Command:
        return self._in_project("sync", job, {})

    def load_hashed(self, job: Job, column: str) -> Command:
        return self._in_project("sync", job, {"mask": {column: "hash"}}, mask_key="k" * 32)

    def merge(self, job: Job, cursor: str, since: datetime | None) -> Command:
        return self._in_project("sync", job, {"changes": "cursor", "cursor": cursor})

    def record_history(self, job: Job) -> Command:
        return self._in_project("sync", job, {"history": True})

    def sync_models(self, job: Job, models: dict[str, object], *names: str) -> Command:
        """The source is called shop."""
        project = {"sources": {"shop": job.source.url}, "warehouse": job.warehouse.address}
        project_file = job.write("martsync.yaml", {**project, "models": models})
        return Command([self._binary, "sync", *names, "-c", project_file, "--format", "json"])

    def verify(self, job: Job) -> Command:
        return self._in_project("verify", job, {})

    def found_difference(self, finished: Finished) -> bool | None:
        return finished.status == 1 if finished.status in (0, 1) else None

    def start_draining(self, job: Job) -> Command:
        return self.follow("sync", job)

    def drain(self, job: Job, changes: int) -> Command:
        return self.follow("sync", job)

    def drain_difference(self, job: Job) -> str | None:
        return job.warehouse.difference(job.source, job.schema, only="orders")

    def stop_draining(self, job: Job) -> None:
        subprocess.run(self.follow("detach", job).arguments, check=True, capture_output=True)

    def follow(self, command: str, job: Job, *, star: bool = False) -> Command:
        """With `star`, the orders go on through a dimension, a fact and an aggregate."""
        project = {
            "sources": {
                job.schema: {"url": job.source.url, "include": ["*" if star else "orders"]}
            },
            "warehouse": job.warehouse.address,
            "tables": {f"{job.schema}.*": {"changes": "log"}},
            "serve": _SERVE,
            **({"models": _star(job.schema)} if star else {}),
        }
        names = [job.schema] if command == "detach" else []
        return Command([self._binary, command, *names, "-c", job.write("martsync.yaml", project)])

    def for_pushes(self, job: Job, *arguments: str | Path) -> Command:
        """A command in a project whose one push table has the shape of the source's table."""
        [table] = job.source.tables
        types = {column.name: _TYPE_NAMES.get(column.type, column.type) for column in table.columns}
        project = {
            "sources": {job.schema: {"push": True}},
            "warehouse": job.warehouse.address,
            "tables": {f"{job.schema}.{table.name}": {"types": types, "key": [KEY]}},
            "serve": _SERVE,
        }
        return Command([self._binary, *arguments, "-c", job.write("martsync.yaml", project)])

    def attach(self, source: str, changes: str, folder: Path) -> None:
        """Syncs once, to a warehouse in `folder`, which sets the source up for `changes`."""
        project = {"sources": {"shop": source}, "tables": {"shop.*": {"changes": changes}}}
        file = folder / "martsync.yaml"
        file.write_text(json.dumps(project))
        subprocess.run([self._binary, "sync", "-c", file], check=True, capture_output=True)

    def _in_project(
        self, command: str, job: Job, table_settings: dict[str, object], **top_level: str
    ) -> Command:
        project: dict[str, object] = {
            "sources": {job.schema: job.source.url},
            "warehouse": job.warehouse.address,
            **top_level,
        }
        if table_settings:
            project["tables"] = {f"{job.schema}.{job.source.tables[0].name}": table_settings}
        project_file = job.write("martsync.yaml", project)
        return Command([self._binary, command, "-c", project_file, "--format", "json"])
