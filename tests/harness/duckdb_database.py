"""DuckDB as a warehouse. The file has one owner at a time, so it is closed after every use."""

from contextlib import closing, contextmanager
from functools import cache

import duckdb

from .cells import Column, decode
from .database import Database, WarehouseTraits, quote, quote_table

SETTINGS = {"threads": 1, "autoinstall_known_extensions": False}

_KINDS = {
    **dict.fromkeys(["TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT"], "integer"),
    **dict.fromkeys(["DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"], "moment"),
    "DECIMAL": "decimal",
    "FLOAT": "float",
    "DOUBLE": "double",
    "BOOLEAN": "boolean",
    "BLOB": "bytes",
    "INTERVAL": "interval",
}


class DuckdbDatabase(Database):
    engine = "duckdb"
    as_warehouse = WarehouseTraits(
        holds_nul=True,
        folds_case=True,
        keeps_zero_sign=False,  # Its run-length and constant compression take them for one value.
        creates_keys=False,
        tells_copies_apart=True,
        retypes_under_views=True,
        row_version="rowid",
    )

    def __init__(self, path):
        self.path = path
        self.url = f"duckdb:{path}"

    def close(self):
        pass

    def connect(self, read_only=False):
        connection = duckdb.connect(self.path, read_only=read_only, config=SETTINGS)
        connection.execute("set timezone = 'UTC'")
        return connection

    @contextmanager
    def _reading(self):
        """Read-only, so that recovery after a crash is left for martsync to do."""
        name, file = quote(self.path.stem), str(self.path).replace("'", "''")
        with closing(_reader().cursor()) as connection:
            connection.execute(f"attach '{file}' as {name} (read_only); use {name}")
            try:
                yield connection
            finally:
                connection.execute(f"use memory; detach {name}")

    def rows(self, query):
        with self._reading() as connection:
            return connection.execute(query).fetchall()

    def tables(self):
        if not self.path.exists():
            return []
        query = "select schema_name || '.' || table_name from duckdb_tables()"
        return sorted(name for (name,) in self.rows(query))

    def columns(self, table):
        return {
            name: Column(type_, _KINDS.get(type_.rstrip("[]").split("(")[0], "text"), "[" in type_)
            for name, type_, *_ in self.rows(f"describe {quote_table(table)}")
        }

    def cells(self, table, columns):
        selected = ", ".join(quote(name) + _cast(column) for name, column in columns.items())
        kinds = [column.kind for column in columns.values()]
        rows = self.rows(f"select {selected} from {quote_table(table)}")
        return [tuple(map(decode, kinds, row, strict=True)) for row in rows]


@cache
def _reader():
    """To start DuckDB takes many times as long as to attach a file to it."""
    return duckdb.connect(config=SETTINGS).execute("set global timezone = 'UTC'")


def _cast(column):
    return "" if column.kind == "bytes" else "::varchar" + "[]" * column.type.count("[]")
