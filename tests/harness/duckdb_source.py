"""DuckDB as a source.

A DuckDB file has one owner at a time, and the stories write while martsync reads. So they write to
a file of their own, and each commit publishes a copy of it under the name that martsync is given.
"""

import json
import re
import shutil
from contextlib import closing

import duckdb

from .cells import decode
from .database import SourceTraits, quote, quote_table
from .duckdb_database import SETTINGS, DuckdbDatabase

# The stories' SQL as DuckDB takes it. It has no partial indexes, checks a table's references to
# itself too early to change them, and reserves the word AT.
_RESPELLINGS = [
    (r"create unique index [^;]* where [^;]*;", ""),
    (r"(create table (\w+) \([^;]*?) references \2\b", r"\1"),
    (r"\bat\b(?= timestamp[,)]| =)", '"at"'),
]


class _Writer:
    def __init__(self, source):
        self._source = source
        self._cursor = source.cursor()
        self._done = []
        self._saved = 0

    def execute(self, statement):
        """DuckDB has no savepoints, so going back to one does the rest over again."""
        if statement == "savepoint part":
            self._saved = len(self._done)
        elif statement == "rollback to part":
            del self._done[self._saved :]
            self._cursor.execute("; ".join(["rollback", *self._done]))
        elif statement != "release part":
            self._done = [statement] if statement == "begin" else [*self._done, statement]
            self._cursor.execute(statement)
        if statement == "commit":
            self._source.publish()
        return self._cursor

    def close(self):
        self._cursor.close()


class DuckdbSource(DuckdbDatabase):
    as_source = SourceTraits(
        repeat_method="compare",
        bytes_type="blob",
        uuid_type="uuid",
        empty_table="truncate {}",
        follows_renames=False,
        pads_text=False,
        indexes_expressions=True,
        writers=1,
        two_phase=False,
        upkeep="analyze",
    )

    def __init__(self, path):
        super().__init__(path)
        self._own_path = path.with_name(".own.duckdb")
        self._own = duckdb.connect(self._own_path, config={**SETTINGS, "integer_division": True})
        self._own.execute("set global timezone = 'UTC'")
        self.publish()

    def close(self):
        self._own.close()

    def publish(self):
        self._own.execute("checkpoint")
        shutil.copyfile(self._own_path, self.path.with_name(".next"))
        self.path.with_name(".next").replace(self.path)

    def cursor(self):
        return self._own.cursor()

    def connect(self):
        return _Writer(self)

    def _reading(self):
        return closing(self.cursor())

    def sql(self, script):
        for pattern, replacement in _RESPELLINGS:
            script = re.sub(pattern, replacement, script)
        self._own.execute(script)
        if script != self.as_source.upkeep:  # A checkpoint cannot run beside a transaction.
            self.publish()

    def insert(self, table, rows):
        # One parameter, since its client takes a long time over each.
        texts = [[_text(cell) for cell in row] for row in rows]
        cells = ", ".join(f"cells[{at + 1}]" for at in range(len(texts[0])))
        self._own.execute(
            f"""insert into {quote_table(table)} select {cells}
                from (select unnest(from_json(?, '[["VARCHAR"]]')) as cells)""",
            [json.dumps(texts)],
        )
        self.publish()

    def tables(self):
        return sorted(name.removeprefix("main.") for name in super().tables())

    def cells(self, table, columns):
        own = self.columns(table)
        selected = ", ".join(_as_text(name, own[name], like) for name, like in columns.items())
        kinds = [column.kind for column in columns.values()]
        with closing(self.cursor()) as cursor:
            rows = cursor.execute(f"select {selected} from {quote_table(table)}").fetchall()
        return [tuple(map(decode, kinds, row, strict=True)) for row in rows]


def _text(cell):
    if isinstance(cell, bytes):
        return "".join(f"\\x{byte:02x}" for byte in cell)
    return None if cell is None else str(cell)


def _as_text(name, own, like):
    if own.kind == "bytes" and not own.is_list:
        return quote(name)
    return f"{quote(name)}::varchar" + "[]" * (like.type.count("[]") if like.is_list else 0)
