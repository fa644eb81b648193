"""Empty warehouses for a tool to fill, and the check that one equals its source."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import duckdb
import psycopg

from bench import checksums
from bench.checksums import Checksum, Checksums, RowHash, checksum_query, difference
from bench.source import Source
from bench.tables import Table
from tests.harness.postgres_server import PostgresServer

Engine = Literal["duckdb", "postgres"]
ENGINES: tuple[Engine, ...] = ("duckdb", "postgres")


class Warehouse(ABC):
    engine: Engine
    address: str  # A DuckDB file's path, or a PostgreSQL URL.

    def __init__(self, row_hash: RowHash, source_row_hash: RowHash) -> None:
        """The two hashes agree on equal rows: one runs here, the other in the source."""
        self._row_hash = row_hash
        self._source_row_hash = source_row_hash

    def difference(
        self, source: Source, schema: str, only: str = "", where: str = ""
    ) -> str | None:
        """Describes how the tables in `schema` differ from the source's, if they do."""
        expected = source.checksums(self._source_row_hash)
        tables = [table for table in source.tables if only in ("", table.name)]
        relation = f"{schema}.{{table}}" + (f" where {where}" if where else "")
        return self.compare(
            tables, relation, {table.name: expected[table.name] for table in tables}
        )

    def compare(self, tables: Sequence[Table], relation: str, expected: Checksums) -> str | None:
        """`relation` is the text after FROM, with {table} in place of each table's name."""
        queries = [
            checksum_query(self._row_hash, table, relation.format(table=table.name))
            for table in tables
        ]
        try:
            answers = self.execute(*queries)
        except (duckdb.Error, psycopg.Error) as error:
            return f"the copy cannot be read: {str(error).splitlines()[0]}"
        found = {
            table.name: Checksum(rows, int(values))
            for table, (rows, values) in zip(tables, answers, strict=True)
        }
        return difference(expected, found)

    @abstractmethod
    def execute(self, *statements: str) -> list[tuple[Any, ...]]:
        """Returns the rows of all the statements, in order."""

    @abstractmethod
    def settle(self) -> None:
        """Does the upkeep that a server would do by itself between two runs."""


class DuckDBWarehouse(Warehouse):
    engine = "duckdb"

    def __init__(self, folder: Path) -> None:
        super().__init__(checksums.duckdb_md5, checksums.postgres_md5)
        self.address = str(folder / "warehouse.duckdb")

    def execute(self, *statements: str) -> list[tuple[Any, ...]]:
        # Closing a writable file checkpoints it, which is work that belongs to a tool's next run.
        only_reads = all(statement.startswith("select") for statement in statements)
        with duckdb.connect(self.address, read_only=only_reads) as connection:
            connection.execute("set autoinstall_known_extensions = false")
            connection.execute("set timezone = 'UTC'; set enable_progress_bar = false")
            return [row for text in statements for row in connection.execute(text).fetchall()]

    def settle(self) -> None:
        """Nothing happens to a DuckDB file between runs."""


class PostgresWarehouse(Warehouse):
    engine = "postgres"

    def __init__(self, server: PostgresServer, database: str, source: Source) -> None:
        is_alike = source.engine == "postgres"
        row_hash = checksums.postgres_record_hash if is_alike else checksums.postgres_md5
        super().__init__(row_hash, row_hash)
        self.address = server.create_database(database)

    def execute(self, *statements: str) -> list[tuple[Any, ...]]:
        with psycopg.connect(self.address, autocommit=True) as connection:
            cursors = [connection.execute(statement) for statement in statements]
            return [row for cursor in cursors if cursor.description for row in cursor]

    def settle(self) -> None:
        self.execute("vacuum analyze", "checkpoint")
