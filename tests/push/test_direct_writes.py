"""Plain SQL on a push table, from the warehouse's own client."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from tests.following.feeds import logged_server
from tests.harness.postgres_database import PASSWORD, PostgresDatabase
from tests.harness.waiting import wait_until

pytestmark = pytest.mark.warehouses("postgres", "sqlserver")
on_postgres = pytest.mark.warehouses("postgres")

PRICES = {"types": {"sale": "integer", "price": "integer"}, "key": ["sale"]}
GOODS = {
    "kind": "entity",
    "key": ["id"],
    "from": {
        "till.sales": {"id": "id", "item": "upper(item)"},
        "till.prices": {"id": "sale", "price": "price"},
    },
}
ALL_GOODS = "select id, item, price from mart.goods"


@pytest.fixture
def goods(till):
    def make(entity=GOODS, **sales):
        till.settings["models"] = {"mart.goods": entity}
        till.configure({"till.prices": PRICES}, **sales)
        till.folder.sync()

    return make


def test_inserts_updates_and_deletes_reach_the_entity_and_the_history(till, goods):
    goods(history=True)
    sql = till.warehouse.sql
    sql("insert into till.sales (id, item, qty) values (1, 'tea', 1), (2, 'jam', 1), (3, 'oil', 1)")
    sql("insert into till.prices (sale, price) values (2, 5), (4, 7)")
    sql("insert into till.sales (id, item, _delete) values (1, 'mint', null), (2, null, 'true')")
    sql("update till.sales set id = 4 where id = 3")
    sql("delete from till.prices where sale = 4")

    assert till.rows() == [(1, "mint", None), (4, "oil", 1)]
    assert till.rows(ALL_GOODS) == [(1, "MINT", None), (2, None, 5), (4, "OIL", None)]
    history = "select item from till.sales__history where _valid_to is "
    assert till.rows(history + "null") == [("mint",), ("oil",)]
    assert till.rows(history + "not null") == [("jam",), ("oil",), ("tea",)]
    report = till.folder.sync().tables
    assert (report["mart.goods"].method, report["mart.goods"].rows) == ("skipped", 3)
    assert (report["till.sales"].rows, report["till.sales"].events) == (2, [])


def test_late_rows_and_refused_or_undone_writes_leave_the_entity_alone(till, goods):
    goods({**GOODS, "delete_when": "any"}, sequence="qty")
    sell = "insert into till.sales (id, item, qty, _delete) values "
    with closing(till.warehouse.connect()) as client:
        client.execute(sell + "(1, 'tea', 1, null), (2, 'jam', 2, null), (2, 'old', 1, null)")
        client.execute("insert into till.prices (sale, price) values (1, 5), (2, 6)")
        client.execute(sell + "(1, null, 9, 'true')")
        client.execute(sell + "(1, 'late', 8, null)")
        client.execute("begin")
        client.execute(sell + "(3, 'oil', 1, null)")
        assert len(client.execute(ALL_GOODS).fetchall()) == 2
        client.execute("rollback")
        with pytest.raises(Exception, match="NULL in its key"):
            client.execute(sell + "(4, 'fig', 1, null), (null, 'nut', 1, null)")

    assert till.rows() == [(2, "jam", 2)]
    assert till.rows(ALL_GOODS) == [(2, "JAM", 6)]


def test_a_table_with_masks_refuses_them(till):
    till.folder.sync()
    till.configure(mask={"item": "nullify"})
    till.folder.sync()
    with pytest.raises(Exception, match="bypass its masks"):
        till.warehouse.sql("insert into till.sales (id, item) values (1, 'secret')")
    assert till.rows() == []


@on_postgres
def test_the_entity_changes_and_rolls_back_with_the_writer(till, goods):
    goods({**GOODS, "delete_when": "any"}, sequence="qty")
    with till.warehouse.connect() as client, client.transaction(force_rollback=True):
        with client.cursor().copy("copy till.sales (id, item, qty) from stdin") as copy:
            for number in range(3000):
                copy.write_row((number % 2000, f"v{number}", number))
        client.execute("insert into till.prices values (1, 5), (2, 6)")
        client.execute("insert into till.sales values (1, null, 9000, true), (2, 'late', 0, null)")
        client.execute("insert into till.sales values (1, 'late', 8000)")

        assert client.execute("select count(*) from mart.goods").fetchall() == [(1999,)]
        assert client.execute(ALL_GOODS + " where id in (1, 2)").fetchall() == [(2, "V2002", 6)]
    assert till.rows(ALL_GOODS) == []


def test_writers_of_two_tables_and_a_sync_leave_the_entity_whole(till, goods):
    goods()

    def write(statement):
        with closing(till.warehouse.connect()) as client:
            for number in range(40):
                client.execute(statement.format(number))

    with ThreadPoolExecutor() as pool:
        statements = (
            "insert into till.sales (id, item) values ({}, 'a')",
            "insert into till.prices (sale, price) values ({}, 1)",
        )
        writers = [pool.submit(write, statement) for statement in statements]
        till.folder.sync("--full")
        for writer in writers:
            writer.result()
    assert set(till.rows(ALL_GOODS)) == {(number, "A", 1) for number in range(40)}


def test_another_model_is_behind_until_the_next_sync(till):
    till.settings["models"] = {"mart.sold": {"sql": "select sum(qty) as qty from till.sales"}}
    till.configure()
    till.folder.sync()
    till.warehouse.sql("insert into till.sales (id, item, qty) values (1, 'tea', 2)")

    assert till.folder.run("status", "--format", "json").tables["mart.sold"].state == "behind"
    till.folder.sync()
    assert till.rows("select qty from mart.sold") == [(2,)]


@on_postgres
def test_a_subscription_feeds_it(till, goods):
    goods()
    with (
        logged_server() as server,
        closing(PostgresDatabase(server, "shop", owner="postgres", user="keeper")) as shop,
    ):
        shop.sql("""
            create schema till;
            create table till.sales (id integer primary key, item text, qty integer);
            insert into till.sales values (1, 'tea', 1), (2, 'jam', 1)""")
        till.warehouse.sql("alter table till.sales add primary key (id)")
        shop.sql("create publication sales for table till.sales")
        with psycopg.connect(till.warehouse.client_url, autocommit=True) as admin:
            admin.execute(
                f"create subscription sales connection '{shop.client_url}' publication sales"
                + (" with (run_as_owner = true)" if server.version >= 16 else "")
            )
            try:
                wait_until(lambda: len(till.rows(ALL_GOODS)) == 2, "the first rows arrive")
                shop.sql("""
                    update till.sales set item = 'mint' where id = 1;
                    delete from till.sales where id = 2""")
                wait_until(lambda: till.rows(ALL_GOODS) == [(1, "MINT", None)], "changes arrive")
            finally:
                admin.execute("drop subscription sales")


@on_postgres
def test_a_writer_needs_only_the_right_to_insert(till, goods):
    goods(history=True, sequence="qty")
    till.warehouse.sql("""
        grant usage on schema till to analyst; grant insert on till.sales to analyst""")
    with psycopg.connect(till.warehouse.server.url("dw", "analyst", PASSWORD)) as writer:
        writer.execute("insert into till.sales values (1, 'tea', 1), (2, 'jam', 1)")
        writer.execute("insert into till.sales values (1, 'mint', 2, null), (2, null, 2, true)")
    assert till.rows(ALL_GOODS) == [(1, "MINT", None)]


def test_a_late_row_leaves_the_stored_one_whole_and_no_sequence_bars_none(till):
    till.configure(sequence="qty")
    till.push("id,item,qty,_delete", "1,tea,5,", "2,,8,true")
    till.configure(sequence="qty", types={"id": "integer", "qty": "integer"})
    till.folder.sync()

    for row in ("1, 4", "2, null", "2, 3"):
        till.warehouse.sql(f"insert into till.sales (id, qty) values ({row})")

    assert till.rows() == [(1, "tea", 5), (2, None, 3)]
    assert till.folder.sync().tables["till.sales"].events == []
