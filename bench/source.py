"""One data set in the source server: generating it, changing it and knowing its checksums."""

import hashlib
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import psycopg

from bench.checksums import Checksum, Checksums, RowHash, checksum_query
from bench.datasets import DataSet
from bench.tables import Column, Table
from tests.harness.postgres_server import PostgresServer

# These live in the server's `postgres` database, where no tool copies them.
_BOOKKEEPING = """
create table if not exists generated (database text primary key, script_hash text not null);
create table if not exists unrelated_writes (written_at timestamptz not null);
create sequence if not exists change_seeds
"""

_DESCRIBE = """
select relname, array_agg(attname::text order by attnum),
       array_agg(format_type(atttypid, atttypmod) order by attnum),
       pg_relation_size(c.oid) / current_setting('block_size')::int
from pg_class c join pg_attribute on attrelid = c.oid and attnum > 0
where relnamespace = 'public'::regnamespace and relkind = 'r'
group by c.oid, relname
order by relname
"""


class Source(ABC):
    engine: Literal["postgres", "mariadb"]
    data_set: DataSet
    database: str
    schema: str  # Of its tables.
    url: str
    tables: list[Table]

    @abstractmethod
    def checksums(self, row_hash: RowHash) -> Checksums:
        """Each is computed once between changes."""

    @abstractmethod
    def change(self, script: Path) -> None:
        """Runs a change script, with a seed that this server has never used."""

    @abstractmethod
    def vacuum(self) -> None:
        """Clears away earlier changes, so that every round starts alike."""

    @abstractmethod
    def write_elsewhere(self) -> None:
        """Commits a write to no copied table: a live server is never wholly idle."""

    @abstractmethod
    def end_connections(self) -> None:
        """Ends the queries that a stopped tool left running."""

    def count_rows(self) -> int:
        counts = " + ".join(f"(select count(*) from {table.name})" for table in self.tables)
        return int(self._query(f"select {counts}")[0][0])

    def latest(self, table: str, column: str) -> datetime:
        moment: datetime = self._query(f"select max({column}) from {table}")[0][0]
        return moment

    @abstractmethod
    def _query(self, statement: str) -> list[tuple[Any, ...]]: ...


class PostgresSource(Source):
    engine = "postgres"
    schema = "public"

    def __init__(self, server: PostgresServer, data_set: DataSet) -> None:
        """Generates the data, unless the server still has it from an earlier invocation."""
        self.server = server
        self.data_set = data_set
        self.database = data_set.database
        self.url = server.url(self.database)
        self._checksums: dict[RowHash, Checksums] = {}
        self._generate()
        self.tables = self._describe()

    def checksums(self, row_hash: RowHash) -> Checksums:
        if row_hash not in self._checksums:
            with psycopg.connect(self.url, autocommit=True) as connection:
                found = {}
                for table in self.tables:
                    query = checksum_query(row_hash, table, table.name)
                    [(rows, values)] = connection.execute(query)
                    found[table.name] = Checksum(rows, int(values))
            self._checksums[row_hash] = found
        return self._checksums[row_hash]

    def change(self, script: Path) -> None:
        [(seed,)] = self._administer("select nextval('change_seeds')")
        self._run_script(script, seed=seed)
        self.note_change()

    def note_change(self) -> None:
        self._checksums.clear()
        self.tables = self._describe()
        # The first reader after a write sets hint bits. No timed tool should be that reader.
        scans = (f"select max(ctid) from {table.name}" for table in self.tables)
        self._query(";".join(scans))
        self._administer("checkpoint")

    def vacuum(self) -> None:
        self._query("vacuum")
        self._administer("checkpoint")

    def write_elsewhere(self) -> None:
        self._administer("insert into unrelated_writes values (now())")

    def end_connections(self) -> None:
        self._administer(
            "select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = %s",
            self.database,
        )

    def discard(self) -> None:
        self._administer("delete from generated where database = %s", self.database)
        self.server.drop_database(self.database)

    def _generate(self) -> None:
        script = self.data_set.create_script
        made = (self.database, hashlib.sha256(script.read_bytes()).hexdigest())
        self._administer(_BOOKKEEPING)
        if made in self._administer("select database, script_hash from generated"):
            return
        self.discard()
        self.server.create_database(self.database)
        self._run_script(script, rows=self.data_set.rows, tables=self.data_set.tables)
        self._query("vacuum analyze")
        self._administer("insert into generated values (%s, %s)", *made)

    def _describe(self) -> list[Table]:
        return [
            Table(name, tuple(map(Column, names, types, strict=True)), pages)
            for name, names, types, pages in self._query(_DESCRIBE)
        ]

    def _run_script(self, script: Path, **variables: int) -> None:
        command = [str(self.server.bin_dir / "psql"), "-Xq1", "-vON_ERROR_STOP=1"]
        command += [f"-v{name}={value}" for name, value in variables.items()]
        subprocess.run([*command, "-f", str(script), self.url], check=True)

    def _query(self, statement: str) -> list[tuple[Any, ...]]:
        return _execute(self.url, statement, ())

    def _administer(self, statement: str, *values: str) -> list[tuple[Any, ...]]:
        return _execute(self.server.url(), statement, values)


def _execute(url: str, statement: str, values: Sequence[str]) -> list[tuple[Any, ...]]:
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else []
