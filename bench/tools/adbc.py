"""Apache Arrow's ADBC driver for PostgreSQL."""

from bench.process import Command
from bench.tools.tool import Job, Loader


class Adbc(Loader):
    name = "adbc"
    settings = "two streams of Arrow batches by page range; to PostgreSQL, then the key"
    packages = ("adbc-driver-postgresql==1.13.0", "pyarrow==27.0.0", "duckdb==2.0.1")

    def load(self, job: Job) -> Command:
        return self.driver("load_with_adbc.py", job)
