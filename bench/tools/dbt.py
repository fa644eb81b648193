"""A dbt snapshot in DuckDB, reading the source through DuckDB's postgres extension."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from bench.process import Command
from bench.tables import KEY, STREAMS
from bench.tools.duckdb_extension import EXTENSION_PACKAGES, extension_file
from bench.tools.tool import Historian, Job

_SNAPSHOT = """\
{{% snapshot {table}__history %}}
{{{{ config(target_schema='{schema}', unique_key='{key}', strategy='check', check_cols='all',
          hard_deletes='invalidate') }}}}
select * from live.public.{table}
{{% endsnapshot %}}
"""


class DbtSnapshot(Historian):
    name = "dbt"
    settings = "check strategy on every column, deletes invalidated, source attached directly"
    # Installing dbt-core 1.12 downloads a parser from outside the package registry.
    packages = (
        "dbt-core==1.11.17",
        "dbt-duckdb==1.12.0",
        "dbt-postgres==1.11.0",
        *EXTENSION_PACKAGES,
    )
    python = "python3.13"  # dbt-core 1.11 does not start on a later one.
    valid_from = "dbt_valid_from"
    valid_to = "dbt_valid_to"

    def record_history(self, job: Job) -> Command:
        table = job.source.tables[0].name
        live = {"path": job.source.url, "type": "postgres", "alias": "live", "read_only": True}
        output = {
            "type": "duckdb",
            "path": job.warehouse.address,
            "extensions": [extension_file(self.home)],
            "attach": [live],
            "settings": {"preserve_insertion_order": False},
        }
        snapshot = _SNAPSHOT.format(table=table, schema=job.schema, key=KEY)
        return self._command("snapshot", job, output, {"snapshots/history.sql": snapshot})

    def build(self, job: Job, files: dict[str, str]) -> Command:
        """Runs snapshots and models on tables that are in the warehouse already, into `mart`."""
        url = urlsplit(job.warehouse.address)
        outputs: dict[str, dict[str, object]] = {
            "duckdb": {
                "path": job.warehouse.address,
                "settings": {"preserve_insertion_order": False},
            },
            "postgres": {
                "host": url.hostname,
                "port": url.port,
                "user": url.username,
                "password": url.password or "",
                "dbname": url.path[1:],
            },
        }
        engine = job.warehouse.engine
        output = {"type": engine, "schema": "mart", "threads": STREAMS, **outputs[engine]}
        return self._command("build", job, output, files)

    def _command(
        self, command: str, job: Job, output: Mapping[str, object], files: dict[str, str]
    ) -> Command:
        job.write("profiles.yml", {"bench": {"target": "main", "outputs": {"main": output}}})
        tables = {"bench": {"+materialized": "table"}}
        job.write("dbt_project.yml", {"name": "bench", "profile": "bench", "models": tables})
        for name, text in files.items():
            job.write(name, text)
        arguments = [command, "--no-version-check", "--no-write-json"]
        return Command(
            [self.home / "bin" / "dbt", *arguments], {"DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
        )
