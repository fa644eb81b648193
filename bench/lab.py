"""The two servers, the scratch space and the environment in which every tool runs."""

import os
import shutil
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from bench import mariadb_source
from bench.datasets import DataSet
from bench.process import Command, Finished, measure
from bench.source import PostgresSource, Source
from bench.tools.tool import Job
from bench.warehouses import DuckDBWarehouse, Engine, PostgresWarehouse
from tests.harness.mysql_server import MysqlServer
from tests.harness.postgres_server import PostgresServer

# Durability is PostgreSQL's default. Vacuums and checkpoints happen between runs instead of by
# the clock, so that one tool does not pay for another's writes.
SERVER_SETTINGS = {
    "shared_buffers": "1GB",
    "maintenance_work_mem": "256MB",
    "max_wal_size": "8GB",
    "checkpoint_timeout": "1h",
    "autovacuum": "off",
}
# A subscription that is enabled would otherwise wait up to five seconds to start.
_WAREHOUSE_SETTINGS = {**SERVER_SETTINGS, "wal_retrieve_retry_interval": "20ms"}


@dataclass
class Lab:
    source_server: PostgresServer
    warehouse_server: PostgresServer
    scratch: Path
    closed_port: int
    start_mariadb: Callable[[], MysqlServer]
    _sources: dict[DataSet, Source] = field(default_factory=dict)

    def source(self, data_set: DataSet) -> Source:
        if data_set not in self._sources:
            print(f"preparing {data_set.database}", file=sys.stderr)
            self._sources[data_set] = (
                mariadb_source.MariadbSource(self.start_mariadb(), data_set)
                if data_set.engine == "mariadb"
                else PostgresSource(self.source_server, data_set)
            )
        return self._sources[data_set]

    @contextmanager
    def job(self, source: Source, engine: Engine, owner: str) -> Iterator[Job]:
        """An empty warehouse and folder, removed afterwards. Open jobs need different owners."""
        name = f"{owner}_{engine}".replace("-", "_")
        folder = self.scratch / name
        folder.mkdir()
        try:
            if engine == "duckdb":
                yield Job(source, DuckDBWarehouse(folder), folder)
            else:
                yield Job(source, PostgresWarehouse(self.warehouse_server, name, source), folder)
        finally:
            shutil.rmtree(folder)
            if engine == "postgres":
                self.warehouse_server.drop_database(name)

    def run(self, job: Job, command: Command, limit: float) -> Finished:
        # Telemetry is turned off tool by tool. An update check has no switch, so the proxy
        # setting sends it, and anything else that would leave the machine, to a closed port.
        proxy = f"http://127.0.0.1:{self.closed_port}"
        environment = {
            "PATH": os.defpath,
            "HOME": str(job.folder),
            "TMPDIR": str(job.folder),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "DO_NOT_TRACK": "1",
            "http_proxy": proxy,
            "https_proxy": proxy,
            "no_proxy": "127.0.0.1,localhost",
            **command.environment,
        }
        os.sync()  # Or this run's first fsync would wait for what the last one left unwritten.
        finished = measure(Command(command.arguments, environment), job.folder, limit)
        if finished.status != 0:
            job.source.end_connections()
        return finished


@contextmanager
def open_lab(keep: Path | None) -> Iterator[Lab]:
    """The source server lives in `keep`, if given, and is found there again with its data."""
    with ExitStack() as stack:
        if keep:
            keep.mkdir(parents=True, exist_ok=True)
        prefix = "martsync-bench-"
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=prefix, dir=keep)))
        scratch.chmod(0o755)  # Under root the servers run as another account.
        source = PostgresServer(SERVER_SETTINGS, (keep or scratch) / "source-server")
        warehouse = PostgresServer(_WAREHOUSE_SETTINGS, scratch / "warehouse-server")
        stack.enter_context(source)
        stack.enter_context(warehouse)
        never_listening = stack.enter_context(socket.socket())
        never_listening.bind(("127.0.0.1", 0))

        @cache
        def start_mariadb() -> MysqlServer:
            folder = (keep or scratch) / "mariadb-server"
            return stack.enter_context(MysqlServer(mariadb_source.SERVER_SETTINGS, folder))

        closed_port = never_listening.getsockname()[1]
        yield Lab(source, warehouse, scratch.resolve(), closed_port, start_mariadb)
