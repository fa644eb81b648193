"""Reading PostgreSQL: schemas, partitions, inheritance, rights, and DDL during a run."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.postgres_database import PASSWORD
from tests.harness.shop import CHANGES, change_orders, create_orders
from tests.harness.waiting import wait_until

pytestmark = pytest.mark.sources("postgres")


def test_a_table_outside_the_default_schema_lands_in_a_schema_of_its_own(project, source):
    source.sql("create schema sales")
    create_orders(source, 3)
    create_orders(source, 5, "sales.orders")
    project.configure({"shop.*": {"changes": "compare"}})
    project.sync()

    report = project.sync()["sales.orders"]

    assert (report.target, report.method) == ("shop_sales.orders", "compare")
    assert project.copies() == ["shop.orders", "shop_sales.orders"]
    project.assert_exact()


def test_a_partitioned_table_is_copied_once_whatever_the_order_of_its_columns(project, source):
    source.sql("""
        create table sales (id integer primary key, note text) partition by range (id);
        create table sales_low partition of sales for values from (0) to (2000)
            partition by hash (id);
        create table sales_even partition of sales_low for values with (modulus 2, remainder 0);
        create table sales_odd partition of sales_low for values with (modulus 2, remainder 1);
        create table sales_high (gone integer, note text, id integer not null);
        alter table sales_high drop column gone;
        alter table sales attach partition sales_high default;
        create table no_partitions (id integer) partition by list (id);
        insert into sales select n, 'sale ' || n from generate_series(1, 4000) n""")
    project.split_tables()

    assert project.sync()["sales"].rows == 4000
    assert project.copies() == ["shop.no_partitions", "shop.sales"]
    project.assert_exact()


def test_a_parent_and_its_heirs_each_keep_their_own_rows(project, source):
    source.sql("""
        create table cities (id integer primary key, name text);
        create table capitals (country text) inherits (cities);
        insert into cities values (1, 'Bergen'), (2, 'Lyon');
        insert into capitals values (1, 'Oslo', 'NO'), (2, 'Paris', 'FR'), (3, 'Rome', 'IT')""")
    project.sync()
    source.sql("""
        update cities set name = upper(name) where id = 1;
        delete from only cities where id = 2""")

    project.sync()

    assert project.copy("cities") == [(1, "BERGEN")]
    project.assert_exact()


def test_generated_identity_and_unlogged_things_are_plain_data_in_the_copy(project, source):
    source.sql("""
        create unlogged table lines (
            id integer generated always as identity primary key, gone text, net integer not null,
            gross integer generated always as (net * 2) stored);
        alter table lines drop column gone;
        insert into lines (net) values (1), (2)""")
    with source.connect() as other:
        other.execute("create temporary table private as select 1 as n")
        project.sync()
    source.sql("update lines set net = 5 where id = 1")

    assert project.sync()["lines"].changes == (0, 1, 0)
    assert project.copies() == ["shop.lines"]
    project.assert_exact()


def test_a_materialized_view_is_synced_when_included_and_not_emptied_when_unfilled(project, source):
    create_orders(source)
    source.sql("create materialized view totals as select id, amount from orders")
    assert "shop.totals" not in project.sync().tables
    project.configure(include=["orders", "totals"])
    project.sync()
    change_orders(source)
    source.sql("refresh materialized view totals")
    project.sync()
    project.assert_exact("totals")

    source.sql("refresh materialized view totals with no data")

    assert project.failed_sync("--allow-deletes")["totals"].status == "failed"
    assert len(project.copy("totals")) == 12


def test_rows_hidden_by_row_security_are_not_taken_for_deleted(project, source):
    create_orders(source)
    project.sync()
    source.sql("""
        alter table orders enable row level security;
        create policy few on orders using (id < 9)""")

    problem = project.failed_sync("--allow-deletes")["orders"].problem

    assert "security" in problem
    project.assert_exact()


def test_a_table_that_may_not_be_read_fails_alone_and_check_says_so(project, source):
    create_orders(source)
    create_orders(source, 5, "salaries")
    source.sql("grant select on orders to analyst")
    project.configure(url=source.server.url("shop", "analyst", PASSWORD))

    report = project.failed_sync()
    failed = [
        check for check in project.report("check", status=1).json["checks"] if not check["ok"]
    ]

    assert report["salaries"].status == "failed"
    project.assert_exact("orders")
    assert any("salaries" in str(check) and "grant" in check["hint"].lower() for check in failed)


def test_a_read_that_fails_half_way_is_not_taken_for_the_whole(project, source):
    create_orders(source, 10_000)
    source.sql("create view shares as select id, 1000 / (amount + 1) as share from orders")
    project.configure(include=["orders", "shares"])
    project.sync()
    before = project.copy("shares")
    source.sql("update orders set amount = -1 where id = 6000")

    for options in ((), ("--full",)):
        report = project.failed_sync("--allow-deletes", *options)

        assert "division by zero" in report["shares"].problem
        assert report["shares"].error["code"] == "22012"
        assert project.copy("shares") == before
        project.assert_exact("orders")


@pytest.mark.parametrize("ddl", ["truncate orders", "alter table orders alter amount type bigint"])
def test_ddl_during_a_run_neither_empties_the_copy_nor_hangs_the_run(project, source, ddl):
    create_orders(source, 5000)
    at_the_start = source.contents("orders")
    project.split_tables()
    queued = "select count(*) from pg_locks where not granted"

    with ThreadPoolExecutor() as pool, project.sync_paused_at("after_snapshot") as run:
        statement = pool.submit(source.sql, ddl)
        wait_until(lambda: statement.done() or source.value(queued), "the DDL has its turn")
        run.finish().expect(0)
    statement.result()

    assert project.copy("orders") == at_the_start
    project.sync("--allow-deletes")
    project.assert_exact()


def test_a_table_rewritten_while_the_run_waits_for_it_is_not_read_as_empty(project, source):
    create_orders(source)
    queued = "select count(*) from pg_locks where not granted"

    with source.connect() as migration:
        migration.execute("begin; alter table orders alter amount type bigint using amount * 100")
        with project.start("sync") as run:
            wait_until(lambda: run.has_ended() or source.value(queued), "martsync waits its turn")
            migration.execute("commit")
            run.finish().expect(0)

    project.assert_exact()


def test_auto_leaves_nothing_behind_in_the_source_even_as_a_superuser(project, source):
    objects = """select
        (select count(*) from pg_class), (select count(*) from pg_namespace),
        (select count(*) from pg_proc), (select count(*) from pg_trigger),
        (select count(*) from pg_publication), (select count(*) from pg_replication_slots)"""
    create_orders(source)
    before = source.rows(objects)
    project.configure(url=source.client_url)
    project.sync()
    change_orders(source)

    assert project.sync()["orders"].changes == CHANGES
    assert source.rows(objects) == before


def test_names_that_differ_in_case_arrive_apart_or_are_refused_by_name(project, source, warehouse):
    source.sql("""
        create table "Tags" as select 1 as n;
        create table tags as select 2 as n;
        create table sizes as select 1 as width, 2 as "WIDTH" """)

    if warehouse.as_warehouse.folds_case:
        tables = project.run("sync").expect(1, 2).output
        project.configure(include=["sizes"])
        columns = project.run("sync").expect(1, 2).output

        assert all(name in tables for name in ("Tags", "tags"))
        assert all(name in columns for name in ("width", "WIDTH"))
        assert project.copies() == []
    else:
        project.sync()
        project.assert_exact()


@pytest.mark.warehouses("duckdb")
def test_a_not_null_that_is_not_valid_makes_no_key(project, source):
    if source.server.version < 18:
        pytest.skip("NOT NULL can be NOT VALID from version 18 on")
    source.sql("""
        create table codes (code integer unique, n integer);
        insert into codes values (null, 1), (null, 2), (3, 3);
        alter table codes add not null code not valid""")
    project.sync()
    source.sql("delete from codes where n = 1")

    assert project.sync()["codes"].changes == (0, 0, 1)
    project.assert_exact()
