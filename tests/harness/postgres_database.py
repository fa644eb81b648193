"""PostgreSQL as a source and as a warehouse."""

from contextlib import closing

import psycopg
from psycopg.adapt import Transformer
from psycopg.pq import Format

from .cells import Column, decode
from .database import Database, SourceTraits, WarehouseTraits, quote, quote_table
from .postgres_server import PostgresServer

# martsync never gets a superuser: it reads as a role that cannot write, and loads as a mere owner.
PASSWORD = "never-print-me"
_ROLES = f"""
    create role reader login password '{PASSWORD}';
    alter role reader set default_transaction_read_only = on;
    create role loader login password '{PASSWORD}';
    create role analyst login password '{PASSWORD}'"""

# Tests give databases odd defaults, which must not change what the judge reads.
_SESSION = (
    "-c timezone=UTC -c datestyle=ISO,YMD -c intervalstyle=postgres -c extra_float_digits=3 "
    "-c bytea_output=hex -c search_path=public -c statement_timeout=60s"
)

_KINDS = {
    "smallint": "integer",
    "integer": "integer",
    "bigint": "integer",
    "real": "float",
    "double precision": "double",
    "boolean": "boolean",
    "bytea": "bytes",
    "date": "moment",
    "timestamp without time zone": "moment",
}
_TYPES = psycopg.postgres.types


def scratch_server():
    """A server that is quick rather than durable. Call add_roles once it has started."""
    return PostgresServer(
        {
            "fsync": "off",
            "full_page_writes": "off",
            "autovacuum": "off",
            "max_prepared_transactions": 10,
        }
    )


def add_roles(server):
    with psycopg.connect(server.url()) as admin:
        admin.execute(_ROLES)
        if server.version >= 14:
            admin.execute("grant pg_read_all_data to reader")


class PostgresDatabase(Database):
    engine = "postgres"
    as_source = SourceTraits(
        repeat_method="auto",
        bytes_type="bytea",
        uuid_type="uuid",
        empty_table="truncate {}",
        follows_renames=True,
        pads_text=False,
        indexes_expressions=True,
        writers=4,
        two_phase=True,
        upkeep="vacuum freeze",
    )
    as_warehouse = WarehouseTraits(
        holds_nul=False,
        folds_case=False,
        keeps_zero_sign=True,
        creates_keys=True,
        tells_copies_apart=True,
        retypes_under_views=True,
        row_version="ctid::text || xmin::text",
    )

    def __init__(self, server, name, *, owner, user, options=""):
        """Creates the database. Tests connect as `owner` and martsync as `user`."""
        self.server = server
        self.name = name
        self.url = server.url(name, user, PASSWORD)
        self.client_url = server.url(name)
        self._owner = owner
        with psycopg.connect(server.url(), autocommit=True) as admin:
            admin.execute(f"create database {quote(name)} owner {owner} {options}")

    @classmethod
    def source(cls, server, name="shop", options=""):
        source = cls(server, name, owner="postgres", user="reader", options=options)
        if server.version < 14:
            source.sql("""
                alter default privileges grant usage on schemas to reader;
                alter default privileges grant select on tables to reader""")
        return source

    @classmethod
    def warehouse(cls, server):
        return cls(server, "dw", owner="loader", user="loader")

    def close(self):
        self.server.start()
        with psycopg.connect(self.client_url, autocommit=True) as admin:
            query = "select gid from pg_prepared_xacts where database = current_database()"
            for (name,) in admin.execute(query).fetchall():
                admin.execute(f"rollback prepared '{name}'")
        self.server.drop_database(self.name)

    def connect(self):
        return psycopg.connect(
            self.client_url,
            autocommit=True,
            prepare_threshold=None,
            client_encoding="UTF8",
            options=f"{_SESSION} -c role={self._owner}",
        )

    def insert(self, table, rows):
        statement = f"copy {quote_table(table)} from stdin"
        with self.connect() as connection, connection.cursor().copy(statement) as copy:
            for row in rows:
                copy.write_row(row)

    def tables(self):
        query = """
            select case nspname when 'public' then '' else nspname || '.' end || relname
            from pg_class join pg_namespace n on n.oid = relnamespace
            where relkind in ('r', 'p') and not relispartition
                and nspname !~ '^pg_|^information_schema$'"""
        return sorted(name for (name,) in self.rows(query))

    def columns(self, table):
        query = """
            select attname, format_type(atttypid, atttypmod) from pg_attribute
            where attrelid = %s::regclass and attnum > 0 and not attisdropped order by attnum"""
        with self.connect() as connection:
            found = connection.execute(query, [quote_table(table)]).fetchall()
        return {name: Column(type_, _kind(type_)) for name, type_ in found}

    def cells(self, table, columns):
        relation = quote_table(table)
        with closing(self.connect()) as connection:
            query = "select relkind = 'r' from pg_class where oid = %s::regclass"
            if connection.execute(query, [relation]).fetchone()[0]:
                relation = f"only {relation}"
            described = connection.execute(f"select * from {relation} limit 0").description
            types = {column.name: column.type_code for column in described}
            selected = ", ".join(quote(name) + _cast(types[name]) for name in columns)
            result = connection.execute(f"select {selected} from {relation}").pgresult
            readers = [_reader(connection, types[name], like) for name, like in columns.items()]
            return [
                tuple(read(result.get_value(row, at)) for at, read in enumerate(readers))
                for row in range(result.ntuples)
            ]


def _kind(type_):
    """Numbers with no fixed scale, and arrays, are judged by their text: 1.0 is not 1.00."""
    if type_.startswith("numeric(") and not type_.endswith("[]"):
        return "decimal"
    return _KINDS.get(type_, "text")


def _cast(oid):
    money = _TYPES["money"]
    return {money.oid: "::numeric", money.array_oid: "::numeric[]"}.get(oid, "")


def _reader(connection, oid, like):
    kind = like.kind
    if kind in ("float", "double"):  # Decoding at the copy's precision would hide its rounding.
        own = getattr(_TYPES.get(oid), "name", None)
        kind = {"float4": "float", "float8": "double"}.get(own, "decimal")
    split = Transformer(connection).get_loader(_TYPES["text"].array_oid, Format.TEXT).load

    def read(raw):
        if raw is None:
            return None
        if not like.is_list:
            return decode(kind, raw.decode())
        # An array that does not start at 1 is printed with its bounds, and equals no list.
        return decode(kind, split(raw)) if raw.startswith(b"{") else raw.decode()

    return read
