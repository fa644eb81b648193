"""The DuckDB file: one owner at a time, no indexes, no downloads, and a disk that fills."""

import os
from contextlib import closing

import duckdb
import pytest

from tests.harness.disk import NO_MOUNTS, can_mount, small_disk
from tests.harness.run import KILLED
from tests.harness.shop import CHANGES, change_orders, create_orders, noise

pytestmark = pytest.mark.warehouses("duckdb")

SMALL_DISK = small_disk(4 << 20)
FILE_SIZE_LIMIT = ["bash", "-c", 'trap "" XFSZ; ulimit -f 4096; exec "$@"', "-"]


@pytest.mark.parametrize(
    ("wrapper", "cause"),
    [(SMALL_DISK, "space"), (FILE_SIZE_LIMIT, "too large")],
    ids=["small_disk", "file_size_limit"],
)
def test_a_full_disk_gives_a_clear_message_and_loses_nothing(
    project, source, warehouse, wrapper, cause
):
    if wrapper is SMALL_DISK and not can_mount():
        pytest.skip(NO_MOUNTS)
    (project.path / "disk").mkdir()
    warehouse.path = project.path / "disk/warehouse.duckdb"
    warehouse.url = f"duckdb:{warehouse.path}"
    project.configure()
    create_orders(source)
    project.sync()
    before = project.copy("orders")
    source.insert("orders", ((id_, noise(id_, 2000), 0) for id_ in range(11, 8000)))

    result = project.run("sync", wrapper=wrapper).expect(1)

    assert cause in result.output
    assert len(result.output.splitlines()) < 12
    assert project.copy("orders") == before
    project.sync()
    assert project.copies() == ["shop.orders"]
    project.assert_exact()


@pytest.mark.sources("sqlite")
def test_a_dashboard_that_holds_the_file_is_named_and_waited_for(project, source, warehouse):
    create_orders(source)
    project.sync()
    change_orders(source)

    with closing(warehouse.connect(read_only=True)) as dashboard:
        project.env["MARTSYNC_LOCK_WAIT"] = "1"
        assert str(os.getpid()) in project.run("sync").expect(1).output
        assert project.report("status")["orders"].rows == 10

        project.env["MARTSYNC_LOCK_WAIT"] = "60"
        with project.start("sync", "--format", "json") as run:
            dashboard.close()
            assert run.finish().expect(0)["orders"].changes == CHANGES


def test_a_run_leaves_one_plain_file_and_fetches_no_extension(project, source, warehouse):
    create_orders(source)
    project.sync()
    change_orders(source)

    project.sync()

    assert [path.name for path in project.path.glob("warehouse*")] == ["warehouse.duckdb"]
    assert list(project.path.rglob("*.duckdb_extension*")) == []
    assert warehouse.rows("select * from duckdb_indexes() where schema_name = 'shop'") == []


@pytest.mark.sources("postgres", "sqlite")
def test_a_warehouse_in_memory_loads_and_leaves_no_file(folder, source):
    create_orders(source)

    for _ in range(2):
        orders = folder.sync("--from", source.url, "--to", "duckdb::memory:")["orders"]

        assert (orders.method, orders.rows) == ("first load", 10)
    assert [path for path in folder.path.iterdir() if not path.name.startswith("shop.db")] == []


@pytest.mark.sources("sqlite")
def test_a_file_that_is_no_warehouse_is_not_overwritten(project, source, warehouse):
    create_orders(source)
    warehouse.path.write_text("my thesis\n" * 2000)

    assert "warehouse.duckdb" in project.run("sync").expect(1).output
    assert warehouse.path.read_text() == "my thesis\n" * 2000


@pytest.mark.sources("sqlite")
def test_query_writes_parquet(project, source):
    create_orders(source)
    project.sync()

    project.run("query", "select * from shop.orders", "--output", "orders.parquet").expect(0)

    rows = duckdb.read_parquet(str(project.path / "orders.parquet")).fetchall()
    assert sorted(rows, key=repr) == source.contents("orders")


@pytest.mark.sources("postgres")
@pytest.mark.long
def test_deletes_scattered_over_a_large_table_find_room(project, source, warehouse):
    """DuckDB takes more memory to note them than it is given at first."""
    source.sql("""
        create unlogged table wide_apart as select generate_series(1, 14000000) as id;
        alter table wide_apart add primary key (id)""")
    project.sync()
    source.sql("delete from wide_apart where id in (select generate_series(1, 14000000, 1000))")

    assert project.sync()["wide_apart"].deleted == 14_000

    assert warehouse.value("select count(*) from shop.wide_apart where id % 1000 = 1") == 0
    assert warehouse.value("select count(*) from shop.wide_apart") == 13_986_000


def test_the_file_stays_readable_by_duckdb_1_even_once_it_is_rewritten(project, source):
    source.sql("create table people (id integer primary key, name text)")
    source.sql("insert into people values (1, 'Ada')")
    for tables in ({}, {"shop.people": {"mask": {"name": "redact"}}}):
        project.configure(tables)
        project.sync()
        storage_version = (project.path / "warehouse.duckdb").read_bytes()[12:20]
        assert int.from_bytes(storage_version, "little") == 64


@pytest.mark.sources("postgres")
def test_a_users_indexes_follow_their_columns_and_outlast_a_kill(project, source, warehouse):
    def indexed():
        return warehouse.rows("select index_name, expressions from duckdb_indexes() order by 1")

    create_orders(source)
    project.sync()
    warehouse.sql("create index a on shop.orders (amount); create index b on shop.orders (item)")
    settings = {"rename": {"item": "thing"}}
    project.configure({"shop.orders": settings})
    project.run("sync", failpoint="before_indexes:kill").expect(KILLED)
    project.sync()
    assert indexed() == [("a", "[amount]"), ("b", "[thing]")]

    project.configure({"shop.orders": {"mask": {"amount": "redact"}, "exclude_columns": ["item"]}})
    project.sync()
    assert indexed() == [("a", "[amount]")]
    assert warehouse.rows("select distinct amount from shop.orders") == [("[redacted]",)]


@pytest.mark.sources("postgres")
@pytest.mark.long
def test_a_users_triggers_and_nested_schemas_are_left_as_they_are(project, source, warehouse):
    duckdb.connect().execute(f"attach '{warehouse.path}' (storage_version 'v2.0.0')").close()
    create_orders(source)
    project.sync()
    warehouse.sql("""
        create schema mine; create schema mine.shop; create table mine.shop.orders as select 1 one;
        create table mine.a (id integer primary key);
        create table mine.b (id integer references mine.a);
        create trigger gone after delete on shop.orders for each statement
            insert into mine.a select count(*) from mine.a""")
    source.sql("update orders set amount = 0")
    project.sync()
    project.assert_exact()
    assert warehouse.rows("from mine.a") == []

    project.configure({"shop.orders": {"mask": {"item": "redact"}}})
    source.sql("delete from orders where id = 1")
    project.sync()
    assert warehouse.rows("from mine.a, mine.shop.orders") == [(0, 1)]
    assert warehouse.rows("select trigger_name from duckdb_triggers()") == [("gone",)]


@pytest.mark.sources("postgres")
@pytest.mark.long
def test_a_query_cannot_write_from_within_a_with(project, source):
    create_orders(source)
    project.sync()
    project.run("query", "with gone as (delete from shop.orders returning id) from gone").expect(1)
    project.assert_exact()
