"""A database as the tests see it: through the engine's own client.

A new engine subclasses Database, states its traits, and is listed in conftest.py. Traits have no
defaults, so that no engine passes a test by saying nothing.
"""

from abc import ABC, abstractmethod
from contextlib import closing
from dataclasses import dataclass


@dataclass(frozen=True)
class SourceTraits:
    repeat_method: str  # What `changes: auto` reports for an ordinary table.
    bytes_type: str
    uuid_type: str
    empty_table: str  # The statement that empties the table {}.
    follows_renames: bool  # Whether a renamed column can be told from a new one.
    pads_text: bool  # Whether `a` and `a ` are one key to it.
    indexes_expressions: bool
    writers: int  # How many transactions can write at once.
    two_phase: bool  # Whether it has PREPARE TRANSACTION.
    upkeep: str  # Housekeeping that changes no row and can run beside open transactions.


@dataclass(frozen=True)
class WarehouseTraits:
    holds_nul: bool  # Whether text can contain the character 0.
    folds_case: bool  # Whether names that differ only in letter case collide.
    keeps_zero_sign: bool  # Whether 0.0 and -0.0 in neighbouring rows stay distinct.
    creates_keys: bool  # Whether a copy gets a primary key.
    tells_copies_apart: bool  # Whether one of several equal rows can be deleted alone.
    retypes_under_views: bool  # Whether a column that a view reads can get another type.
    row_version: str  # An expression whose value changes when a row is written.


def quote(name):
    return '"' + name.replace('"', '""') + '"'


def quote_table(table):
    """Tables are named `TABLE` or `SCHEMA.TABLE`."""
    return ".".join(map(quote, table.split(".", 1)))


class Database(ABC):
    engine: str
    url: str  # What martsync is given.
    name = "shop"  # What `sync --from` calls it.
    # Stories that do not apply to this source: a file's name or the start of a test's, and why.
    quirks = ()
    project_class = None  # Where the source needs more of a project file than Project writes.

    @abstractmethod
    def connect(self):
        """A connection of the caller's own, in autocommit mode, that has `execute` and `close`."""

    @abstractmethod
    def tables(self):
        """The sorted names of all base tables."""

    @abstractmethod
    def columns(self, table):
        """Each column's name and its cells.Column, in the table's order."""

    @abstractmethod
    def cells(self, table, columns):
        """The table's own rows, each cell decoded for comparison with the given cells.Column."""

    def sql(self, script):
        with closing(self.connect()) as connection:
            connection.execute(script)

    def rows(self, query):
        with closing(self.connect()) as connection:
            return connection.execute(query).fetchall()

    def value(self, query):
        [(value,)] = self.rows(query)
        return value

    def contents(self, table):
        """All rows, in an order that is the same on every engine."""
        return sorted(self.rows(f"select * from {quote_table(table)}"), key=repr)

    def primary_key(self, table):
        schema, name = table.split(".", 1)
        query = f"""
            select column_name
            from information_schema.table_constraints
            join information_schema.key_column_usage
                using (constraint_name, table_schema, table_name)
            where (table_schema, table_name, constraint_type)
                = ('{schema}', '{name}', 'PRIMARY KEY')
            order by ordinal_position"""
        return [column for (column,) in self.rows(query)]
