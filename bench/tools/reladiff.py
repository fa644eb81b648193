"""reladiff, which compares tables across engines by checksums of key ranges."""

from bench.process import Command, Finished
from bench.tables import KEY, STREAMS
from bench.tools.duckdb_extension import DuckDBExtension
from bench.tools.tool import Job, Verifier

_REFUSED_TYPES = ("date", "smallint")  # Its DuckDB driver does not know them.


class Reladiff(Verifier):
    name = "reladiff"
    settings = "hashdiff, two threads a database; without date and smallint, which it refuses"
    packages = ("reladiff[postgresql]==0.6.0", "sqeleton==0.1.7", "duckdb==2.0.1", "pytz==2026.6")

    def install(self) -> None:
        super().install()
        DuckDBExtension().install()  # Makes the copy to compare when martsync does not run.

    def verify(self, job: Job) -> Command:
        table = job.source.tables[0]
        source = [job.source.url, f"public.{table.name}"]
        copy = [f"duckdb://{job.warehouse.address}", f"{job.schema}.{table.name}"]
        compared = [c.name for c in table.columns if c.name != KEY and c.type not in _REFUSED_TYPES]
        options = [f"--columns={name}" for name in compared]
        options += [f"--key-columns={KEY}", f"--threads={STREAMS}", "--assume-unique-key"]
        options += ["--json", "--limit=1"]
        return Command([self.home / "bin" / "reladiff", *source, *copy, *options])

    def found_difference(self, finished: Finished) -> bool | None:
        """It prints the rows that differ, and exits 0 even after an error."""
        if finished.status != 0 or "ERROR" in finished.errors:
            return None
        return bool(finished.output.strip())
