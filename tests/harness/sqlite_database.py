"""SQLite as a source."""

import sqlite3
from contextlib import closing

from .cells import Column, decode, unfit
from .database import Database, SourceTraits, quote

_NUMBERS = ("integer", "decimal", "float", "double", "boolean")


class SqliteDatabase(Database):
    engine = "sqlite"
    as_source = SourceTraits(
        repeat_method="compare",
        bytes_type="blob",
        uuid_type="text",
        empty_table="delete from {}",
        follows_renames=False,
        pads_text=False,
        indexes_expressions=True,
        writers=1,
        two_phase=False,
        upkeep="pragma wal_checkpoint(passive)",
    )

    def __init__(self, path):
        self.path = path
        self.url = f"sqlite:{path}"
        self.sql("pragma journal_mode = wal")  # Lets tests write while martsync reads.

    def close(self):
        pass

    def connect(self):
        connection = sqlite3.connect(
            self.path, timeout=60, isolation_level=None, check_same_thread=False
        )
        connection.text_factory = lambda raw: raw.decode(errors="surrogateescape")
        connection.execute("pragma synchronous = off")
        return connection

    def sql(self, script):
        with closing(self.connect()) as connection:
            connection.executescript(script)

    def insert(self, table, rows):
        rows = list(rows)
        marks = ", ".join("?" * len(rows[0]))
        with closing(self.connect()) as connection:
            connection.execute("begin")
            connection.executemany(f"insert into {quote(table)} values ({marks})", rows)
            connection.execute("commit")

    def tables(self):
        query = "select name from sqlite_master where type = 'table' and name not glob 'sqlite_*'"
        return sorted(name for (name,) in self.rows(query))

    def columns(self, table):
        found = self.rows(f"pragma table_xinfo({quote(table)})")
        return {name: Column(declared, "text") for _, name, declared, *_ in found}

    def cells(self, table, columns):
        rows = self.rows(f"select {', '.join(map(quote, columns))} from {quote(table)}")
        kinds = [column.kind for column in columns.values()]
        return [tuple(map(_decode, kinds, row, strict=True)) for row in rows]


def _decode(kind, cell):
    """Goes by the cell's storage class, since the column's declaration binds nothing."""
    if cell is None or isinstance(cell, bytes):
        return cell
    if isinstance(cell, str) and kind in _NUMBERS:
        return unfit(kind, cell)
    if isinstance(cell, int) and kind in _NUMBERS:
        return cell
    text = cell if isinstance(cell, str) else repr(cell)
    if kind == "bytes":
        return text.encode(errors="surrogateescape")
    return decode("double" if kind == "float" else kind, text)
