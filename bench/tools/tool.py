"""What the cases ask of a tool."""

import json
import sys
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

from bench.install import PEERS, install_python_packages
from bench.process import Command, Finished
from bench.source import Source
from bench.tables import KEY, STREAMS, split
from bench.warehouses import ENGINES, Engine, Warehouse
from tests.harness.postgres_server import find_bin_dir

DRIVERS = Path(__file__).resolve().parent.parent / "drivers"


@dataclass(frozen=True)
class Job:
    """A source, a warehouse for one tool alone, and a folder for that tool's files."""

    source: Source
    warehouse: Warehouse
    folder: Path

    @property
    def schema(self) -> str:
        return self.source.database

    def write(self, name: str, content: object) -> Path:
        """Writes text as it is and anything else as JSON, which is also YAML."""
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
        return path


def psql(job: Job, url: str, script: str) -> Command:
    file = job.write("script.sql", script)
    return Command([find_bin_dir() / "psql", "-Xq", "-vON_ERROR_STOP=1", "-f", file, url])


class Tool:
    name: str
    settings: str  # How it is set up, for the report.
    packages: tuple[str, ...] = ()
    python = sys.executable  # Or an older one, where the packages have no build for this.

    @property
    def home(self) -> Path:
        return PEERS / self.name

    def install(self) -> None:
        """Raises UnavailableError when the tool cannot be had."""
        if self.packages:
            install_python_packages(self.home, self.packages, self.python)

    def driver(self, script: str, job: Job, **extra: str) -> Command:
        """Runs a script from drivers/ in the tool's environment, with the job as a JSON file."""
        tables = job.source.tables
        plan = {
            "source": job.source.url,
            "engine": job.warehouse.engine,
            "warehouse": job.warehouse.address,
            "schema": job.schema,
            "key": KEY,
            "tables": [table.name for table in tables],
            "create": [table.create_statement(job.schema) for table in tables],
            "add_keys": [table.key_statement(job.schema) for table in tables],
            "streams": [[asdict(piece) for piece in pieces] for pieces in split(tables)],
            "split_by_key": all(table.is_large and table.has_integer_key for table in tables),
            "parallelism": STREAMS,
        }
        plan_file = job.write("plan.json", plan | extra)
        return Command([self.home / "bin" / "python", DRIVERS / script, plan_file])


class Loader(Tool, ABC):
    """Copies every table of a source."""

    engines: tuple[Engine, ...] = ENGINES

    @abstractmethod
    def load(self, job: Job) -> Command:
        """Fills an empty warehouse."""

    def difference(self, job: Job) -> str | None:
        """Describes what is wrong with the copy, if anything is."""
        return job.warehouse.difference(job.source, job.schema)


class Merger(Loader):
    """Also follows a cursor column, in a source of one table."""

    def start_merging(self, job: Job, cursor: str) -> Command:
        """Fills an empty warehouse so that `merge` can follow. This is never timed."""
        return self.merge(job, cursor, None)

    @abstractmethod
    def merge(self, job: Job, cursor: str, since: datetime | None) -> Command:
        """`since` is the cursor's greatest value at the last run, for a tool with no state."""


class Drainer(Tool, ABC):
    """Follows the orders by the source's log."""

    engines: tuple[Engine, ...] = ENGINES
    stands_for_both = False  # It cannot write to DuckDB, so its one time counts there too.

    @abstractmethod
    def start_draining(self, job: Job) -> Command:
        """Fills an empty warehouse so that `drain` can follow. This is never timed."""

    @abstractmethod
    def drain(self, job: Job, changes: int) -> Command:
        """Applies the changes that wait, and exits."""

    @abstractmethod
    def drain_difference(self, job: Job) -> str | None:
        """Describes what is wrong with the copy, if anything is."""

    def stop_draining(self, job: Job) -> None:
        """Ends whatever would keep the warehouse from being dropped."""


class Verifier(Tool, ABC):
    """Compares a copy with its source, in a source of one table."""

    @abstractmethod
    def verify(self, job: Job) -> Command: ...

    @abstractmethod
    def found_difference(self, finished: Finished) -> bool | None:
        """Reads the verdict of a run. None means that it reached none."""


class Historian(Tool, ABC):
    """Keeps every version of every row in TABLE__history, in a source of one table."""

    valid_from: str
    valid_to: str

    @abstractmethod
    def record_history(self, job: Job) -> Command: ...
