"""DuckDB as a source: its own types arrive exactly, and its file is left alone."""

import shutil
from contextlib import closing
from decimal import Decimal

import pytest

from tests.harness.duckdb_database import DuckdbDatabase
from tests.harness.run import REPOSITORY
from tests.harness.shop import create_orders
from tests.harness.sqlite_database import SqliteDatabase

pytestmark = [pytest.mark.sources("duckdb"), pytest.mark.warehouses("duckdb", "postgres")]

NANOSECONDS = "2024-02-29 23:59:59.123456789"
# A value in the source, and the type and text of its copy in DuckDB and in PostgreSQL.
VALUES = [
    ("(-128)::tinyint", "SMALLINT", "smallint", "-128"),
    ("255::utinyint", "SMALLINT", "smallint", "255"),
    ("65535::usmallint", "INTEGER", "integer", "65535"),
    ("4294967295::uinteger", "BIGINT", "bigint", "4294967295"),
    (f"{2**64 - 1}::ubigint", "DECIMAL(20,0)", "numeric(20,0)", str(2**64 - 1)),
    (f"{1 - 10**38}::hugeint", "DECIMAL(38,0)", "numeric(38,0)", str(1 - 10**38)),
    (f"{2**127 - 1}::hugeint", "VARCHAR", "text", str(2**127 - 1)),
    (f"{2**128 - 1}::uhugeint", "VARCHAR", "text", str(2**128 - 1)),
    (f"'{10**50}'::bignum", "VARCHAR", "text", str(10**50)),
    ("'0101'::bit", "VARCHAR", "text", "0101"),
    ("'sad'::enum('glad', 'sad')", "VARCHAR", "text", "sad"),
    ("'2024-02-29 01:02:03'::timestamp_s", "TIMESTAMP", "timestamp", "2024-02-29 01:02:03"),
    ("'2024-02-29 01:02:03.5'::timestamp_ms", "TIMESTAMP", "timestamp", "2024-02-29 01:02:03.5"),
    (f"'{NANOSECONDS[:-3]}'::timestamp_ns", "TIMESTAMP", "timestamp", NANOSECONDS[:-3]),
    (f"'{NANOSECONDS}'::timestamp_ns", "VARCHAR", "text", NANOSECONDS),
    ("'01:02:03.000000001'::time_ns", "VARCHAR", "text", "01:02:03.000000001"),
    ("'infinity'::date", "DATE", "date", "infinity"),
    ("'01:02:03+05:30'::timetz", "TIME WITH", "time with", "01:02:03+05:30"),
    ("""'{"a":  1.10}'::json""", "JSON", "json", '{"a":  1.10}'),
    (
        "{a: 12345678901234567.891, b: ['x']}",
        "JSON",
        "json",
        '{"a":12345678901234567.891,"b":["x"]}',
    ),
    (f"{{a: '{NANOSECONDS}'::timestamp_ns}}", "JSON", "json", f'{{"a":"{NANOSECONDS}"}}'),
    ("map {1: 'a', 2: null}", "JSON", "json", '{"1":"a","2":null}'),
    ("[{a: 1}, null]", "JSON", "json", '[{"a":1},null]'),
    ("union_value(n := 2)", "JSON", "json", '{"n":2}'),
    ("{a: 'nan'::double}", "VARCHAR", "text", '{"a":NaN}'),
]
# A list in the source, and the text of its copy in PostgreSQL.
LISTS = [
    ("[1, null, 3]", "{1,NULL,3}"),
    ("[]::integer[]", "{}"),
    ("[1, 2]::utinyint[2]", "{1,2}"),
    ("[2::bigint, null]::hugeint[]", "{2,NULL}"),
    ("[[1, 2], [3, null]]::bigint[][]", "{{1,2},{3,NULL}}"),
    ("['', null, 'NULL', 'a,b']", '{"",NULL,"NULL","a,b"}'),
    ("[1.5, -0.01]::decimal(6, 2)[]", "{1.50,-0.01}"),
    ("[0.5::float]", "{0.5}"),
    ("['nan'::double]", "{NaN}"),
    ("[true, false]", "{t,f}"),
    ("['\\x00'::blob]", '{"\\\\x00"}'),
    ("['{}'::json]", '{"{}"}'),
    ("['00000000-0000-0000-0000-000000000001'::uuid]", "{00000000-0000-0000-0000-000000000001}"),
    ("[date '2024-02-29']", "{2024-02-29}"),
    ("[time '01:02:03']", "{01:02:03}"),
    ("['01:02:03+02'::timetz]", "{01:02:03+02}"),
    ("[timestamp '2024-02-29 01:02:03']", '{"2024-02-29 01:02:03"}'),
    ("[timestamptz '2024-02-29 01:02:03+01']", '{"2024-02-29 00:02:03+00"}'),
    ("[interval 1 month]", '{"1 mon"}'),
    ("[[1], [2, 3]]", "[[1],[2,3]]"),
    ("[[1], null]", "[[1],null]"),
    ("[[]]::integer[][]", "[[]]"),
]


def copy_values(project, source, values):
    """Copies one row of these and one of NULLs, then a third row. Gives the first row's texts."""
    columns = [f"c{number}" for number in range(len(values))]
    listed = ", ".join(f"{value} as {name}" for value, name in zip(values, columns, strict=True))
    source.sql(
        f"create table things as select 1 as id, {listed}; insert into things (id) values (2)"
    )
    project.configure({"shop.things": {"key": ["id"]}})
    project.sync()
    assert project.sync()["things"].status == "unchanged"
    source.sql("insert into things select * replace (3 as id) from things where id = 1")
    assert project.sync()["things"].changes == (1, 0, 0)

    texts = ", ".join(f"{name}::text" for name in columns)
    first, nulls, third = project.warehouse.rows(f"select {texts} from shop.things order by id")
    assert (set(nulls), third) == ({None}, first)
    return list(first)


def test_its_own_types_arrive_as_a_wider_type_json_or_text(project, source, warehouse):
    assert copy_values(project, source, [it[0] for it in VALUES]) == [it[3] for it in VALUES]

    wanted = [it[1 if warehouse.engine == "duckdb" else 2] for it in VALUES]
    _, *types = (column.type for column in warehouse.columns("shop.things").values())
    assert [type_[: len(it)] for type_, it in zip(types, wanted, strict=True)] == wanted


def test_lists_arrive_as_arrays_or_else_as_json_text(project, source, warehouse):
    values = [value for value, _ in LISTS]
    texts = [text for _, text in LISTS]
    if warehouse.engine == "duckdb":
        [texts] = source.rows("select " + ", ".join(f"({it})::text" for it in values))

    assert copy_values(project, source, values) == list(texts)


def test_a_later_value_widens_its_column_and_keeps_the_earlier_ones(project, source, warehouse):
    source.sql("""
        create table ticks (id integer primary key, seen timestamp_ns, n hugeint);
        insert into ticks values (1, '2024-01-01 00:00:00.5', 7)""")
    project.sync()
    source.sql(f"insert into ticks values (2, '{NANOSECONDS}', {2**127 - 1})")

    assert project.sync()["ticks"].changes == (1, 0, 0)
    assert project.copy("ticks") == [
        (1, "2024-01-01 00:00:00.5", "7"),
        (2, NANOSECONDS, str(2**127 - 1)),
    ]


@pytest.mark.warehouses("postgres")
def test_a_list_that_the_warehouse_cannot_hold_is_named_with_its_key(project, source):
    source.sql("""
        create table notes (id integer primary key, words text[]);
        insert into notes values (4711, ['a' || chr(0)])""")

    assert "column words of the row with id = 4711" in project.failed_sync()["notes"].problem


@pytest.mark.warehouses("duckdb")
class TestTheFile:
    @pytest.fixture(autouse=True)
    def orders(self, source):
        create_orders(source)

    def test_it_is_not_written_and_its_schemas_and_broken_views_are_apart(self, project, source):
        source.sql("""
            create schema shop; create table shop.staff as select 1 as id;
            create table gone (id integer); create view broken as from gone; drop table gone""")
        before = source.path.read_bytes()
        project.configure(include=["*"])

        report = project.failed_sync()

        assert "gone" in report["broken"].problem
        assert project.copies() == ["shop.orders", "shop_shop.staff"]
        assert source.path.read_bytes() == before

    def test_a_writer_that_holds_it_is_waited_for_and_then_named(self, project, source):
        project.env["MARTSYNC_LOCK_WAIT"] = "1"
        with closing(DuckdbDatabase(source.path).connect()):
            assert "shop.duckdb is in use" in project.run("sync").expect(1).output

        assert project.sync()["orders"].rows == 10

    def test_it_cannot_be_its_own_warehouse(self, folder, source):
        (folder.path / "link.duckdb").symlink_to(source.path)

        result = folder.run("sync", "--from", "shop.duckdb", "--to", "link.duckdb").expect(2)

        assert "a source and the warehouse at once" in result.output

    def test_one_that_is_missing_is_not_created(self, folder):
        assert "no such file" in folder.run("sync", "--from", "typo.duckdb").expect(1).output
        assert not (folder.path / "typo.duckdb").exists()


@pytest.mark.warehouses("postgres")
def test_the_example_feeds_a_datamart_from_a_warehouse(folder, warehouse):
    shutil.copytree(REPOSITORY / "examples/two-projects", folder.path, dirs_exist_ok=True)
    shop = SqliteDatabase(folder.path / "shop.db")
    shop.sql((folder.path / "shop.sql").read_text())
    folder.env["DATAMART_URL"] = warehouse.url

    def sync_both():
        for name in ("warehouse", "datamart"):
            report = folder.sync("-c", f"{name}.yaml")
            folder.report("verify", "-c", f"{name}.yaml")
        return {table.target: table.changes for table in report.tables.values()}

    assert sync_both() == {
        "sales.customers": (3, 0, 0),
        "sales.orders": (4, 0, 0),
        "sales.revenue_by_city": (2, 0, 0),
    }
    assert list(warehouse.columns("sales.customers")) == ["id", "name", "city"]

    shop.sql("""
        update orders set amount = 100.25 where id = 1;
        delete from orders where id = 4;
        insert into orders values (5, 1, '2026-03-05', 0.10)""")

    assert sync_both() == {
        "sales.customers": (0, 0, 0),
        "sales.orders": (1, 1, 1),
        "sales.revenue_by_city": (0, 2, 0),
    }
    assert warehouse.contents("sales.revenue_by_city") == [
        ("Leeds", 3, Decimal("105.85")),
        ("Porto", 1, Decimal("42.00")),
    ]


@pytest.mark.warehouses("duckdb")
def test_tables_of_nested_schemas_stay_apart(project, source, warehouse):
    source.sql("""
        create schema a; create schema b; create schema a.b;
        create table b.t as select 1 as x;
        create table a.b.t as select 'two' as y, {'n': 2}::variant as z""")
    project.sync()

    assert warehouse.contents("shop_b.t") == [(1,)]
    assert warehouse.contents("shop_a_b.t") == [("two", '{"n":2}')]
