"""ingestr, the Go program."""

import shlex
from datetime import datetime

import psycopg

from bench.install import REPOSITORY
from bench.process import Command
from bench.tables import KEY, STREAMS, Table
from bench.tools.tool import Drainer, Job, Merger


class Ingestr(Merger, Drainer):
    name = "ingestr"
    settings = "one process a table, no load timestamp; UUIDs as text in DuckDB"
    # Later packages hold no program: they download one when first run.
    packages = ("ingestr==1.1.22",)

    def load(self, job: Job) -> Command:
        # It reads and writes concurrently as it is. On two cores, --extract-partition-by and
        # larger pages both made it slower.
        lines = [shlex.join(self._arguments(job, table)) for table in job.source.tables]
        # Only one process at a time can write a DuckDB file.
        processes = STREAMS if job.warehouse.engine == "postgres" else 1
        runs = job.write("runs.txt", "\n".join(lines) + "\n")
        xargs = ["xargs", f"--arg-file={runs}", "-L1", f"-P{processes}"]
        return Command([*xargs, self.home / "bin" / "ingestr"], self._environment(job))

    def merge(self, job: Job, cursor: str, since: datetime | None) -> Command:
        arguments = self._arguments(job, job.source.tables[0])
        arguments += ["--incremental-strategy=merge", f"--incremental-key={cursor}"]
        arguments.append(f"--primary-key={KEY}")
        if since:
            arguments.append(f"--interval-start={since:%Y-%m-%dT%H:%M:%S}Z")
        return Command([self.home / "bin" / "ingestr", *arguments], self._environment(job))

    def start_draining(self, job: Job) -> Command:
        with psycopg.connect(job.source.url, autocommit=True) as source:
            source.execute(f"create publication ingestr_{job.warehouse.engine} for table orders")
        return self.drain(job, 0)

    def drain(self, job: Job, changes: int) -> Command:
        name = f"ingestr_{job.warehouse.engine}"
        url = job.source.url.replace("postgresql:", "postgres+cdc:")
        arguments = self._arguments(job, job.source.tables[-1])
        arguments[1] = f"--source-uri={url}?publication={name}&slot={name}"
        return Command([self.home / "bin" / "ingestr", *arguments], self._environment(job))

    def drain_difference(self, job: Job) -> str | None:
        return job.warehouse.difference(job.source, job.schema, "orders", "not _cdc_deleted")

    def _arguments(self, job: Job, table: Table) -> list[str]:
        to_duckdb = job.warehouse.engine == "duckdb"
        scheme = "duckdb://" if to_duckdb else ""
        # Writing to a UUID column in DuckDB, it crashes or loses rows in about half of its runs.
        as_text = [f"{c.name}:text" for c in table.columns if c.type == "uuid" and to_duckdb]
        return [
            "ingest",
            f"--source-uri={job.source.url}",
            f"--source-table={job.source.schema}.{table.name}",
            f"--dest-uri={scheme}{job.warehouse.address}",
            f"--dest-table={job.schema}.{table.name}",
            "--no-load-timestamp",
            "--progress=log",
            "--yes",
            *([f"--columns={','.join(as_text)}"] if as_text else []),
        ]

    def _environment(self, job: Job) -> dict[str, str]:
        """Names martsync's DuckDB library as the ADBC driver, or ingestr would download one."""
        downloaded = REPOSITORY / ".deps/duckdb/lib/libduckdb.so"
        library = downloaded if downloaded.exists() else downloaded.name
        manifest = f'[Driver]\nentrypoint = "duckdb_adbc_init"\nshared = "{library}"\n'
        drivers = job.write("drivers/duckdb.toml", manifest).parent
        return {
            "ADBC_DRIVER_PATH": str(drivers),
            "DISABLE_TELEMETRY": "true",
            "INGESTR_DISABLE_TELEMETRY": "true",
        }
