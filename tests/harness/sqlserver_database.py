"""SQL Server as a source and as a warehouse, on the server of MARTSYNC_TEST_SQLSERVER_URL.

That login must be able to create databases. Each test makes its own, named martsync_test_*, and
drops them. The tests' own client is pyodbc with FreeTDS, whichever driver martsync uses.
"""

import datetime
import os
import secrets
import struct
from contextlib import closing
from functools import cache
from urllib.parse import unquote, urlsplit

import pyodbc

from . import tsql
from .cells import Column, decode
from .database import Database, SourceTraits, WarehouseTraits, quote, quote_table
from .waiting import wait_until

SERVER_URL = os.environ.get("MARTSYNC_TEST_SQLSERVER_URL", "")
NO_SERVER = "MARTSYNC_TEST_SQLSERVER_URL is not set"

pyodbc.pooling = False

_DATETIMEOFFSET = -155
_KINDS = {
    **dict.fromkeys(["tinyint", "smallint", "int", "bigint"], "integer"),
    **dict.fromkeys(["decimal", "numeric", "money", "smallmoney"], "decimal"),
    **dict.fromkeys(["date", "datetime", "smalldatetime", "datetime2", "datetimeoffset"], "moment"),
    **dict.fromkeys(["binary", "varbinary", "image", "timestamp", "rowversion"], "bytes"),
    "real": "float",
    "float": "double",
    "bit": "boolean",
}


class _Connection:
    """Takes the shared tests' SQL, and gives plain tuples."""

    def __init__(self, database):
        url = urlsplit(SERVER_URL)
        self.native = pyodbc.connect(
            f"Driver=FreeTDS;Server={url.hostname};Port={url.port or 1433};Database={database};"
            f"UID={unquote(url.username)};PWD={{{unquote(url.password)}}};TDS_Version=7.4;",
            autocommit=True,
        )
        self.native.add_output_converter(_DATETIMEOFFSET, _with_offset)
        self._rows = []

    def execute(self, script):
        for statement in tsql.statements(script):
            self.run(statement)
        return self

    def run(self, batch):
        with closing(self.native.cursor()) as cursor:
            cursor.execute(batch)
            self._rows = list(map(tuple, cursor.fetchall())) if cursor.description else []
            while cursor.nextset():
                pass
        return self

    def fetchall(self):
        return self._rows

    def close(self):
        self.native.close()


class SqlServerDatabase(Database):
    engine = "sqlserver"
    as_source = SourceTraits(
        repeat_method="compare",
        bytes_type="varbinary(max)",
        uuid_type="uniqueidentifier",
        empty_table="truncate table {}",
        follows_renames=True,
        pads_text=True,
        indexes_expressions=False,
        writers=1,  # With no index on `lane`, one writer would wait for another's rows.
        two_phase=False,
        upkeep="select 1",
    )

    def __init__(self):
        self.name = f"martsync_test_{secrets.token_hex(4)}"
        self.url = urlsplit(SERVER_URL)._replace(path=f"/{self.name}").geturl()
        master = _master()
        _run_when_possible(master, f"create database {self.name}")
        [(babelfish,)] = master.run("select cast(serverproperty('Babelfish') as int)").fetchall()
        self.is_babelfish = bool(babelfish)
        if not babelfish:
            master.run(f"alter database {self.name} set allow_snapshot_isolation on")
            master.run(f"alter database {self.name} set read_committed_snapshot on")
        self._client = self.connect()
        self.as_warehouse = WarehouseTraits(
            holds_nul=not babelfish,
            folds_case=True,
            keeps_zero_sign=False,
            creates_keys=False,  # It gets a clustered index.
            tells_copies_apart=False,
            retypes_under_views=not babelfish,
            row_version="concat(ctid, xmin)" if babelfish else "%%physloc%%",
        )

    def close(self):
        self._client.close()
        _run_when_possible(_master(), f"drop database {self.name}")

    def connect(self):
        connection = _Connection(self.name)
        if self.is_babelfish:
            connection.run(
                "select set_config('babelfishpg_tsql.escape_hatch_rowversion', 'ignore', false)"
            )
        return connection

    def sql(self, script):
        self._client.execute(script)

    def rows(self, query):
        return self._client.execute(query).fetchall()

    def run(self, *batches):
        """T-SQL as it stands. Gives the rows of the last batch."""
        for batch in batches:
            self._client.run(batch)
        return self._client.fetchall()

    def insert(self, table, rows):
        with closing(self._client.native.cursor()) as cursor:
            cursor.execute("begin transaction")
            for row in rows:
                # A NULL parameter has a type, which need not convert to the column's.
                marks = ", ".join("null" if cell is None else "?" for cell in row)
                cells = [cell for cell in row if cell is not None]
                cursor.execute(f"insert into {quote_table(table)} values ({marks})", cells)
            cursor.execute("commit")

    def tables(self):
        query = """
            select distinct table_schema, table_name from information_schema.tables
            where table_type = 'BASE TABLE'"""
        found = self.run(query)
        return sorted(name if schema == "dbo" else f"{schema}.{name}" for schema, name in found)

    def columns(self, table):
        schema, name = table.split(".", 1) if "." in table else ("dbo", table)
        found = self.rows(f"""
            select column_name, data_type from information_schema.columns
            where table_schema = '{schema}' and table_name = '{name}' order by ordinal_position""")
        return {name: Column(type_, _KINDS.get(type_, "text")) for name, type_ in found}

    def primary_key(self, table):
        query = f"""
            select col_name(i.object_id, column_id) from sys.indexes i
            join sys.index_columns c on c.object_id = i.object_id and c.index_id = i.index_id
            where i.object_id = object_id('{table}') and is_primary_key = 1 order by key_ordinal"""
        return [column for (column,) in self.run(query)]

    def cells(self, table, columns):
        own = self.columns(table)
        selected = ", ".join(_selected(name, own[name], like) for name, like in columns.items())
        rows = self.run(f"select {selected} from {quote_table(table)}")
        kinds = [column.kind for column in columns.values()]
        return [tuple(map(_decode, kinds, row, strict=True)) for row in rows]


@cache
def _master():
    return _Connection("master")


def _run_when_possible(connection, statement):
    """Another test may be making its database, or the server has yet to miss a killed run."""

    def ran():
        try:
            connection.run(statement)
        except pyodbc.ProgrammingError:
            return False
        return True

    wait_until(ran, f"it can {statement}")


def _selected(name, own, like):
    if own.type == "uniqueidentifier":
        return f"lower(cast({quote(name)} as char(36)))"
    if own.type in ("xml", "sql_variant") or (own.kind == "moment" and like.kind == "text"):
        return f"cast({quote(name)} as nvarchar(max))"
    return quote(name)


def _with_offset(raw):
    *clock, nanoseconds, hours, minutes = struct.unpack("<6hI2h", raw)
    zone = datetime.timezone(datetime.timedelta(hours=hours, minutes=minutes))
    return datetime.datetime(*clock, nanoseconds // 1000, zone)


def _decode(kind, cell):
    if cell is None or isinstance(cell, bytes):
        return cell
    if isinstance(cell, datetime.datetime) and cell.tzinfo:
        cell = str(cell.astimezone(datetime.UTC)).removesuffix(":00")
    elif isinstance(cell, datetime.time):
        cell = decode("moment", str(cell))
    return decode(kind, str(int(cell) if isinstance(cell, bool) else cell))
