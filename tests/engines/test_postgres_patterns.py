"""What the load patterns do with a PostgreSQL warehouse's indexes, keys and rights, and with what
only a PostgreSQL source can say or do."""

from decimal import Decimal

import psycopg
import pytest

from tests.harness.patterns import MASK_KEY, History, Lake, hashed, traces
from tests.harness.postgres_database import PASSWORD
from tests.harness.run import KILLED
from tests.harness.shop import add_orders, change_orders, create_orders

pytestmark = pytest.mark.sources("postgres")
to_postgres = pytest.mark.warehouses("postgres")


def indexes(warehouse, table):
    """Each index's OID, by its columns."""
    query = f"""
        select substring(pg_get_indexdef(indexrelid) from '\\((.*)\\)'), indexrelid
        from pg_index where indrelid = '{table}'::regclass"""
    return dict(warehouse.rows(query))


def foreign_keys(warehouse):
    query = """
        select conrelid::regclass::text, confrelid::regclass::text
        from pg_constraint where contype = 'f' and convalidated order by 1, 2"""
    return warehouse.rows(query)


def as_analyst(warehouse, query):
    with psycopg.connect(warehouse.server.url(warehouse.name, "analyst", PASSWORD)) as analyst:
        return analyst.execute(query).fetchall()


@to_postgres
def test_indexes_and_foreign_keys_follow_the_project_and_outlast_a_crash(
    project, source, warehouse
):
    create_orders(source)
    source.sql("""
        create table lines (id integer primary key, "order" integer references orders, note text);
        create unique index on lines (note, id);
        insert into lines values (1, 1, 'a')""")
    tables = {
        "shop.orders": {"indexes": [["amount", "item"]]},
        "shop.lines": {"indexes": "source", "references": "source"},
    }
    project.configure(tables)
    project.sync()
    warehouse.sql("create index mine on shop.orders (item)")
    before = indexes(warehouse, "shop.orders")
    assert sorted(before) == ["amount, item", "id", "item"]
    assert sorted(indexes(warehouse, "shop.lines")) == ['"order"', "id", "note, id"]
    assert foreign_keys(warehouse) == [("shop.lines", "shop.orders")]

    add_orders(source, range(11, 100_011))
    project.run("sync", failpoint="mid_apply:kill").expect(KILLED)
    assert indexes(warehouse, "shop.orders") == before
    assert foreign_keys(warehouse) == [("shop.lines", "shop.orders")]

    project.sync("shop.orders")
    after = indexes(warehouse, "shop.orders")
    assert sorted(after) == sorted(before)
    assert [columns for columns in after if after[columns] != before[columns]] == ["amount, item"]
    assert foreign_keys(warehouse) == [("shop.lines", "shop.orders")]

    project.configure()
    project.sync()
    assert sorted(indexes(warehouse, "shop.orders")) == ["id", "item"]
    assert (list(indexes(warehouse, "shop.lines")), foreign_keys(warehouse)) == (["id"], [])


@pytest.mark.warehouses("duckdb")
def test_duckdb_gets_no_index_and_the_user_is_told(project, source, warehouse):
    create_orders(source)
    project.configure({"shop.orders": {"indexes": ["item"], "references": {"id": "shop.orders"}}})

    assert "not created" in " ".join(project.sync()["orders"].notes)

    assert warehouse.rows("from duckdb_indexes()") == []
    assert warehouse.rows("from duckdb_constraints() where schema_name = 'shop'") == []
    project.settings["grants"] = {"shop": ["analyst"]}
    project.configure()
    assert "grants" in project.run("sync").expect(2).output


@to_postgres
def test_masks_on_both_ends_of_a_foreign_key_keep_it(project, source, warehouse):
    source.sql("""
        create table people (email text primary key);
        create table visits (id integer primary key, email text references people);
        insert into people select 'jonathan' || n || '@customer.test' from generate_series(1, 9) n;
        insert into visits select row_number() over (), email from people""")
    project.configure({"shop.*": {"references": "source"}})
    project.sync()
    warehouse.sql("analyze shop.people, shop.visits")

    for key in (MASK_KEY, "another-key"):
        project.settings["mask_key"] = key
        project.configure({"shop.*": {"references": "source", "mask": {"email": "hash"}}})
        project.sync()

        joined = warehouse.rows("select email from shop.people join shop.visits using (email)")
        assert sorted(joined) == sorted((hashed(it, key),) for (it,) in source.contents("people"))
        assert foreign_keys(warehouse) == [("shop.visits", "shop.people")]
        assert traces(project, "jonathan") == []
        assert "jonathan" not in repr(
            warehouse.rows("select s::text from pg_stats s where schemaname = 'shop'")
        )


@to_postgres
def test_the_users_own_foreign_keys_order_the_writes(project, source, warehouse):
    tables = """
        create table {0}.teams (id integer primary key);
        create table {0}.staff (
            id integer primary key, team integer references {0}.teams,
            boss integer references {0}.staff)"""
    source.sql(tables.format("public"))
    warehouse.sql("create schema shop;" + tables.format("shop"))
    source.sql(
        "insert into teams values (1), (2); insert into staff values (1, 1, 2), (2, 2, null)"
    )
    project.sync()
    source.sql("""
        insert into teams values (3);
        insert into staff values (3, 3, null);
        update staff set team = 3, boss = 3 where id = 1;
        delete from staff where id = 2;
        delete from teams where id = 1""")

    project.sync()

    project.assert_exact()


@to_postgres
def test_grants_open_a_schema_and_nothing_else(project, source, warehouse):
    create_orders(source)
    warehouse.sql("""
        alter default privileges grant usage on schemas to analyst;
        alter default privileges grant select on tables to analyst""")
    project.sync()
    change_orders(source)
    with project.sync_paused_at("before_publish") as run:
        staged = [name for name in warehouse.tables() if name.startswith("martsync_staging.")]
        for table in (staged[0], "martsync.tables"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                as_analyst(warehouse, f"select from {table}")
        run.finish().expect(0)

    warehouse.sql("""
        alter default privileges revoke usage on schemas from analyst;
        alter default privileges revoke select on tables from analyst""")
    create_orders(source, 3, "refunds")
    create_orders(source, 3, "wages")
    project.settings.update(grants={"mart": ["analyst"]}, staging="backstage")
    project.configure({"shop.refunds": {"as": "mart.refunds", "history": True}})
    project.sync()

    assert as_analyst(warehouse, "select count(*) from mart.refunds__history") == [(3,)]
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        as_analyst(warehouse, "select from shop.wages")
    assert {name.split(".")[0] for name in project.copies()} == {"mart", "shop"}


@to_postgres
def test_partitions_row_security_and_views_outlast_reload_rollback_and_widening(
    project, source, warehouse
):
    create_orders(source)
    create_orders(source, 10, "refunds")
    warehouse.sql("""
        create schema shop;
        create table shop.orders (
            id integer, item text, amount integer,
            doubled integer generated always as (amount * 2) stored) partition by range (amount);
        create table shop.cheap partition of shop.orders for values from (0) to (5);
        create table shop.dear partition of shop.orders default""")
    project.settings["grants"] = {"shop": ["analyst"]}
    project.configure()
    project.sync()
    warehouse.sql("""
        alter table shop.refunds enable row level security;
        create policy first_ones on shop.refunds using (id < 4);
        create view shop.total as select sum(amount) from shop.refunds;
        grant select on shop.total to analyst""")
    source.sql("update orders set amount = 50 where id = 1; delete from refunds where id = 1")

    project.sync("--full")
    assert warehouse.rows("select id, doubled from shop.dear where id < 5") == [(1, 100)]
    assert as_analyst(warehouse, "select id from shop.refunds order by id") == [(2,), (3,)]

    for table in ("shop.orders", "shop.refunds"):
        project.report("rollback", table)
    assert warehouse.value("select count(*) from shop.cheap") == 4
    assert as_analyst(warehouse, "select count(*) from shop.refunds") == [(3,)]

    source.sql("alter table refunds alter amount type bigint using amount * 10000000000")
    project.sync()
    assert as_analyst(warehouse, "select * from shop.total") == [(54 * 10**10,)]


def test_renames_and_rewritten_values_are_followed_into_history_and_lake(
    project, source, warehouse
):
    source.sql("""
        create table prices (id integer primary key, phone text, price numeric(6, 2));
        insert into prices values (1, '555-0100-1111', 1.25)""")
    settings = {"history": True, "lake": "lake"}
    project.configure({"shop.*": settings})
    project.sync()
    source.sql("""
        alter table prices rename phone to mobile;
        alter table prices alter price type numeric(8, 4) using price / 100""")
    project.sync()
    project.assert_exact()
    source.sql("alter table prices rename to tariffs")
    project.sync()

    assert project.copies() == ["shop.tariffs", "shop.tariffs__history"]
    assert History(warehouse, "tariffs", "mobile, price").states() == [
        [("555-0100-1111", Decimal("1.25"))],
        [("555-0100-1111", Decimal("0.0125"))],
    ]

    project.configure({"shop.*": {**settings, "mask": {"mobile": "redact"}}})
    project.sync()
    assert len(Lake(project, "prices").files) == 2
    assert traces(project, "555-0100") == []


def test_a_transaction_that_commits_behind_the_cursor_is_not_lost(project, source):
    source.sql("""
        alter database shop set timezone = 'Pacific/Kiritimati';
        create table events (id integer primary key, at timestamptz default clock_timestamp());
        insert into events values (1)""")
    project.configure({"shop.events": {"changes": "cursor", "cursor": "at"}})
    with source.connect() as slow, slow.transaction():
        slow.execute("insert into events values (2); update events set at = default where id = 1")
        source.sql("insert into events values (3)")
        project.sync()

    assert project.sync()["events"].changes == (1, 1, 0)

    project.assert_exact()
    assert project.sync()["events"].method == "cursor"


def test_a_later_hash_of_any_plain_type_equals_one_that_was_always_there(project, source):
    source.sql("""
        create table late (
            id integer primary key, a numeric, b numeric(5, 2), c timestamptz, d jsonb, e uuid,
            f char(5), g float8, h boolean, i interval, j inet, k date,
            l bytea, m integer[], n text[], o float8, p interval);
        insert into late values (1, 1.50, 1.5, now(), '{"a": 1}', gen_random_uuid(), 'ab', 0.1,
            true, '1 day', '10.0.0.1', 'infinity', 'ab', '{1,2}', '{"a b",NULL}', 1, '1 mon');
        create table early as table late""")
    project.settings["mask_key"] = MASK_KEY
    masks = {"mask": dict.fromkeys("abcdefghijklmnop", "hash")}
    project.configure({"shop.early": masks})
    project.sync()
    project.configure({"shop.*": masks})

    assert project.sync()["late"].changes == (0, 0, 0)
    assert project.copy("late") == project.copy("early")


@to_postgres
def test_a_view_that_holds_on_to_a_left_out_column_finds_it_empty(project, source, warehouse):
    create_orders(source)
    project.sync()
    warehouse.sql("create view shop.everything as select * from shop.orders")
    project.configure({"shop.orders": {"exclude_columns": ["item"]}})

    assert "shop.everything" in project.failed_sync()["orders"].problem
    assert traces(project, "item 5") == []

    warehouse.sql("drop view shop.everything")
    project.sync()
    assert list(warehouse.columns("shop.orders")) == ["id", "amount"]
