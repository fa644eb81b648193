"""Sling's command-line program."""

from datetime import datetime
from pathlib import Path

from bench.process import Command
from bench.tables import KEY
from bench.tools.duckdb_extension import DuckDBExtension, extension_file
from bench.tools.tool import Job, Merger


class Sling(Merger):
    name = "sling"
    settings = "bulk mode, direct insert; one stream, since parallel ones need a licence"
    # The last package that holds the program. The package `sling` downloads it when first run.
    packages = ("sling-linux-amd64==1.4.11", "duckdb-cli==2.0.0", "duckdb-extension-httpfs==2.0.0")

    def install(self) -> None:
        super().install()
        DuckDBExtension().install()
        for program in self._programs():
            program.chmod(0o755)

    def load(self, job: Job) -> Command:
        return self._replicate(job, {"mode": "full-refresh"}, SLING_DIRECT_INSERT="true")

    def start_merging(self, job: Job, cursor: str) -> Command:
        """Sling's only state is the copy itself, and its own first load would take minutes."""
        return DuckDBExtension().load(job)

    def merge(self, job: Job, cursor: str, since: datetime | None) -> Command:
        incremental = {"mode": "incremental", "primary_key": KEY, "update_key": cursor}
        return self._replicate(job, incremental)

    def _replicate(self, job: Job, mode: dict[str, str], **settings: str) -> Command:
        replication = {
            "source": "BENCH_SOURCE",
            "target": "BENCH_WAREHOUSE",
            "defaults": {"object": job.schema + ".{stream_table}", **mode},
            "streams": {f"{job.source.schema}.{table.name}": {} for table in job.source.tables},
        }
        address = job.warehouse.address
        to_duckdb = job.warehouse.engine == "duckdb"
        from_postgres = job.source.engine == "postgres"
        sling, duckdb = self._programs()
        environment = {
            "BENCH_SOURCE": job.source.url + ("?sslmode=disable" if from_postgres else ""),
            "BENCH_WAREHOUSE": f"duckdb://{address}" if to_duckdb else f"{address}?sslmode=disable",
            "DUCKDB_PATH": str(duckdb),
            "DUCKDB_USE_INSTALLED_EXTENSIONS": "true",
            "SLING_DISABLE_TELEMETRY": "true",
            "SLING_LOADED_AT_COLUMN": "false",
            **settings,
        }
        if to_duckdb:
            self._provide_httpfs(job)
        replication_file = job.write("replication.yaml", replication)
        return Command([sling, "run", "-r", replication_file], environment)

    def _provide_httpfs(self, job: Job) -> None:
        """Sling feeds DuckDB over loopback HTTP, for which DuckDB would download an extension."""
        extension = Path(extension_file(self.home))
        link = job.folder / ".duckdb/extensions" / extension.parent.name / "linux_amd64"
        if not link.exists():
            link.parent.mkdir(parents=True)
            link.symlink_to(extension.parent)

    def _programs(self) -> tuple[Path, Path]:
        packages = next(self.home.glob("lib/*/site-packages"))
        return packages / "sling_linux_amd64/bin/sling-linux-amd64", packages / "duckdb_cli/duckdb"
