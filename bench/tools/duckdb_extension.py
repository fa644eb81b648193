"""DuckDB's own postgres extension."""

from pathlib import Path

from bench.process import Command
from bench.tools.tool import Job, Loader

# DuckDB would download the extension. This package holds the same file, and DuckDB checks its
# makers' signature when loading it. An extension fits one version of DuckDB only.
EXTENSION_PACKAGES = ("duckdb==2.0.0", "duckdb-extension-postgres-scanner==2.0.0")


def extension_file(environment: Path) -> str:
    return str(next(environment.glob("lib/*/site-packages/*/extensions/*/*.duckdb_extension")))


class DuckDBExtension(Loader):
    name = "duckdb-ext"
    settings = "parallel scan, insertion order off; to PostgreSQL two streams, then the key"
    packages = EXTENSION_PACKAGES

    def load(self, job: Job) -> Command:
        return self.driver("load_with_extension.py", job, extension=extension_file(self.home))
