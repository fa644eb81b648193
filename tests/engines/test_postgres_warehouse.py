"""Writing PostgreSQL while others read it."""

import psycopg
import pytest

from tests.harness.postgres_database import PASSWORD
from tests.harness.shop import CHANGES, change_orders, create_orders
from tests.harness.waiting import wait_until

pytestmark = pytest.mark.warehouses("postgres")

TABLES = ("orders", "refunds")
EITHER_WAY = pytest.mark.parametrize("options", [(), ("--full",)], ids=["changes", "reload"])


@pytest.fixture
def before(project, source):
    """Both tables are synced, then changed alike. Gives the rows that each copy has."""
    for table in TABLES:
        create_orders(source, 10, table)
    project.sync()
    rows = source.contents("orders")
    for table in TABLES:
        change_orders(source, table)
    return rows


@EITHER_WAY
def test_readers_are_not_blocked_and_see_the_old_rows_until_the_commit(project, before, options):
    with project.sync_paused_at("before_commit", *options) as run:
        assert [project.copy(table) for table in TABLES] == [before, before]
        assert project.report("status")["orders"].rows == 10
        run.finish().expect(0)

    project.assert_exact()


@EITHER_WAY
def test_a_reader_with_an_older_snapshot_keeps_the_old_rows(project, warehouse, before, options):
    with warehouse.connect() as reader:
        reader.execute("begin isolation level repeatable read; select count(*) from shop.refunds")

        project.sync(*options)

        assert sorted(reader.execute("select * from shop.orders"), key=repr) == before
    project.assert_exact()


@EITHER_WAY
@pytest.mark.usefixtures("before")
def test_only_the_rows_that_differ_are_written(project, warehouse, options):
    versions = "select id, xmin::text from shop.orders"
    old = set(warehouse.rows(versions))

    project.sync(*options)

    assert sorted(id_ for id_, _ in set(warehouse.rows(versions)) - old) == [2, 10, 11, 12, 13]
    assert [table for table in warehouse.tables() if table.startswith("martsync_staging.")] == []


@pytest.mark.usefixtures("before")
def test_grants_and_indexes_survive_a_reload(project, warehouse):
    warehouse.sql("grant select on shop.orders to analyst; create index mine on shop.orders (item)")

    project.sync("--full")

    assert warehouse.value("select has_table_privilege('analyst', 'shop.orders', 'select')")
    assert warehouse.value("select tablename from pg_indexes where indexname = 'mine'") == "orders"
    assert warehouse.primary_key("shop.orders") == ["id"]


def test_a_full_disk_stops_the_run_with_one_message_and_loses_nothing(project, warehouse, before):
    warehouse.sql("""
        create function fail() returns trigger language plpgsql as $$ begin
            raise 'could not extend file: No space left on device' using errcode = 'disk_full';
        end $$;
        create trigger jam before insert on shop.refunds for each row execute function fail()""")

    (error,) = project.failed_sync().json["errors"]

    assert "space" in error["message"]
    assert error["code"] == "53100"
    assert project.copy("refunds") == before
    assert project.copy("orders") == before

    warehouse.sql("drop function fail cascade")
    assert project.sync()["refunds"].changes == CHANGES
    project.assert_exact()


def test_a_connection_lost_before_the_commit_is_not_taken_for_success(project, warehouse, before):
    theirs = "from pg_stat_activity where datname = 'dw' and usename = 'loader'"

    with project.sync_paused_at("before_commit") as run, warehouse.connect() as admin:
        admin.execute(f"set role none; select pg_terminate_backend(pid) {theirs}")
        wait_until(lambda: not admin.execute(f"select {theirs}").rowcount, "its sessions end")
        status = run.finish().expect(0, 1).status

    if status == 0:
        project.assert_exact()
    else:
        assert [project.copy(table) for table in TABLES] == [before, before]
    project.sync()
    project.assert_exact()


@pytest.mark.sources("sqlite")
def test_check_says_how_to_get_the_right_to_create_schemas(project, source, warehouse):
    create_orders(source)
    warehouse.url = warehouse.server.url("dw", "analyst", PASSWORD)
    project.configure()

    checks = project.report("check", status=1).json["checks"]

    assert any("grant" in check["hint"].lower() for check in checks if not check["ok"])


@pytest.mark.sources("sqlite")
def test_names_that_postgres_would_cut_to_the_same_are_refused_by_name(project, source):
    stem = "n" * 63
    source.sql(f"create table {stem}_one as select 1 n; create table {stem}_two as select 2 n")

    output = project.run("sync").expect(1, 2).output

    assert f"{stem}_one" in output
    assert f"{stem}_two" in output
    assert project.copies() == []


def test_a_first_load_of_more_tables_than_the_server_has_locks_succeeds(project, source, warehouse):
    names = [f"t{n}" for n in range(1400)]
    for at in range(0, len(names), 200):
        script = "".join(
            f"create table {name} (id integer primary key, name text);"
            f"insert into {name} values (1, '{name}');"
            for name in names[at : at + 200]
        )
        source.sql(f"begin; {script} commit")

    project.sync()

    assert project.copies() == sorted(f"shop.{name}" for name in names)
    with warehouse.connect() as reader:
        for name in names:
            assert reader.execute(f"select * from shop.{name}").fetchall() == [(1, name)]


@pytest.mark.sources("postgres")
def test_a_reader_with_an_older_snapshot_keeps_its_rows_through_a_change_of_type(
    project, source, warehouse
):
    create_orders(source, 2000)
    project.split_tables()
    project.sync()
    before = project.copy("orders")
    warehouse.sql("""
        create table public.noted (id integer references shop.orders);
        create function public.note() returns trigger language plpgsql as
            'begin insert into public.noted values (new.id); return null; end';
        create trigger note after insert on shop.orders for each row execute function note()""")
    source.sql("""
        alter table orders alter amount type bigint;
        update orders set amount = 1e10 where id = 1;
        insert into orders values (0, 'new', 0)""")

    with warehouse.connect() as reader:
        reader.execute("begin isolation level repeatable read; select 1")
        project.sync()
        assert sorted(reader.execute("select * from shop.orders"), key=repr) == before

    project.assert_exact()
    assert warehouse.rows("select id from public.noted") == [(0,)]
    assert warehouse.value("select count(*) from pg_constraint where contype = 'f'") == 1


@pytest.mark.sources("postgres")
@pytest.mark.long
def test_values_that_an_older_snapshot_kept_in_storage_go_with_a_later_run(
    project, source, warehouse
):
    def is_stored():
        with psycopg.connect(warehouse.client_url, autocommit=True) as admin:
            admin.execute("checkpoint")
            file = "pg_read_binary_file(pg_relation_filepath('shop.orders'))"
            return b"item 7" in admin.execute(f"select {file}").fetchone()[0]

    create_orders(source)
    project.sync()
    project.configure({"shop.orders": {"mask": {"item": "redact"}}})
    with warehouse.connect() as reader:
        reader.execute("begin isolation level repeatable read; select 1")
        project.sync()
        assert is_stored()

    project.sync()
    assert not is_stored()
    assert 'must_erase":false' in warehouse.value("select definition from martsync.tables")


@pytest.mark.sources("postgres")
def test_distribute_by_is_refused_without_citus(project, source):
    create_orders(source)
    project.configure({"shop.orders": {"distribute_by": "id"}})

    assert "needs a Citus warehouse" in project.failed_sync()["orders"].problem
    assert project.copies() == []
