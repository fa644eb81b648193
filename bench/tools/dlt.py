"""dlt, reading through ConnectorX."""

from datetime import datetime

from bench.process import Command
from bench.tables import STREAMS
from bench.tools.tool import Job, Merger

_ENVIRONMENT = {
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    # dlt insists on a password, though the server asks for none.
    "DESTINATION__POSTGRES__CREDENTIALS__PASSWORD": "unused",
    "LOAD__WORKERS": str(STREAMS),
    "LOAD__DELETE_COMPLETED_JOBS": "true",
    # Several files for a large table, so that they load in parallel.
    "DATA_WRITER__FILE_MAX_ITEMS": "1000000",
}


class Dlt(Merger):
    name = "dlt"
    settings = "ConnectorX split by key, Parquet files, ADBC into PostgreSQL; builds no key"
    packages = (
        "dlt[postgres,sql-database]==1.34.0",
        "connectorx==0.4.6",
        "adbc-driver-postgresql==1.13.0",
        "pyarrow==27.0.0",
        "duckdb==2.0.1",
        "PyMySQL==1.2.4",
    )
    python = "python3.14"

    def load(self, job: Job) -> Command:
        return Command(self.driver("load_with_dlt.py", job).arguments, _ENVIRONMENT)

    def merge(self, job: Job, cursor: str, since: datetime | None) -> Command:
        return Command(self.driver("load_with_dlt.py", job, cursor=cursor).arguments, _ENVIRONMENT)
