"""What becomes of deleted rows, and of the earlier forms of rows: in the copy, history and lake."""

import pytest

from tests.harness.patterns import History, Lake
from tests.harness.run import KILLED
from tests.harness.shop import change_orders, create_orders

ROW = "id, item, amount"


def test_a_soft_delete_keeps_the_last_values_and_a_key_that_returns_is_live(project, source):
    create_orders(source, 4)
    project.sync()
    project.configure({"shop.orders": {"deletes": "soft"}})

    def deleted():
        query = f"select {ROW}, _deleted_at from shop.orders where _deleted_at is not null"
        return sorted(project.warehouse.rows(query))

    source.sql("delete from orders where id < 4")
    orders = project.sync()["orders"]
    assert (orders.changes, orders.rows) == ((0, 0, 3), 1)
    marked = deleted()
    assert [row[:3] for row in marked] == [(1, "item 1", 1), (2, "item 2", 2), (3, "item 3", 3)]

    source.insert("orders", [(1, "item 1", 1), (2, "another", 9)])
    assert project.sync()["orders"].changes == (2, 0, 0)
    assert project.sync("--full")["orders"].changes == (0, 0, 0)
    assert deleted() == marked[2:]
    assert len(project.copy("orders")) == 4

    project.configure()
    project.sync()
    project.assert_exact()


def test_ignored_deletes_leave_rows_that_can_return_even_to_a_younger_history(project, source):
    create_orders(source, 3)
    project.configure({"shop.orders": {"deletes": "ignore"}})
    project.sync()
    before = project.copy("orders")
    source.sql("delete from orders where id < 3")

    assert project.sync()["orders"].changes == (0, 0, 0)
    assert project.sync("--full")["orders"].changes == (0, 0, 0)
    assert project.copy("orders") == before

    project.configure({"shop.orders": {"deletes": "ignore", "history": True, "lake": "lake"}})
    project.sync()
    source.insert("orders", [(1, "item 1", 1), (2, "another", 9)])

    assert project.sync()["orders"].changes == (0, 1, 0)
    project.assert_exact()
    assert History(project.warehouse, "orders", ROW).states()[-1] == source.contents("orders")
    assert Lake(project, "orders").replayed(ROW) == source.contents("orders")


@pytest.mark.parametrize("key", ["primary key", ""], ids=["keyed", "bag"])
def test_history_and_lake_give_the_table_as_of_each_run(project, source, warehouse, key):
    source.sql(f"create table orders (id integer {key}, item text, amount integer)")
    source.insert("orders", [(1, "a", 1), (2, "b", None), (3, "c", 3)])
    project.configure({"shop.orders": {"history": True, "lake": "lake"}})
    states = []
    for change, failpoint in [
        ("update orders set amount = amount", "before_commit"),
        ("update orders set item = 'B' where id = 2; delete from orders where id = 1", "mid_apply"),
        (f"insert into orders values (1, 'a', 1), ({4 if key else 1}, 'a', 1)", "after_commit"),
        ("update orders set item = 'b' where id = 2", "before_commit"),
    ]:
        source.sql(change)
        states.append(source.contents("orders"))
        project.run("sync", failpoint=f"{failpoint}:kill").expect(KILLED)
        project.sync()
    project.sync("--full")

    project.assert_exact()
    history = History(warehouse, "orders", ROW)
    assert history.states() == states
    assert len(history.versions) == 7
    lake = Lake(project, "orders")
    assert len(lake.files) == 4
    assert lake.replayed(ROW) == states[-1]
    assert ("delete", 1, "a", 1) in lake.changes(ROW)[1]


def test_a_history_that_was_switched_off_catches_up_and_follows_new_columns(project, source):
    create_orders(source, 4)
    states = []
    for history in (True, False, True):
        project.configure({"shop.orders": {"history": history}})
        change_orders(source)
        project.sync()
        states += [source.contents("orders")] * history
    assert History(project.warehouse, "orders", ROW).states() == states

    source.sql("alter table orders add column note text")
    project.sync()
    assert History(project.warehouse, "orders", ROW).states() == states

    source.sql("update orders set note = 'at last' where id = 4")
    project.sync()
    history = History(project.warehouse, "orders", f"{ROW}, note")
    assert history.states()[2:] == [source.contents("orders")]


def test_a_key_that_is_partly_null_gains_no_version_without_a_change(project, source):
    source.sql("""
        create table stock (item integer, shelf integer, count integer);
        insert into stock values (7, null, 1), (7, 1, 2)""")
    project.configure({"shop.stock": {"key": ["item", "shelf"], "history": True}})
    project.sync()
    project.sync("--full")
    source.sql("update stock set count = 5 where shelf is null")

    assert project.sync()["stock"].changes == (0, 1, 0)

    assert History(project.warehouse, "stock", "item, shelf, count").states() == [
        [(7, 1, 2), (7, None, 1)],
        [(7, 1, 2), (7, None, 5)],
    ]


def test_a_history_that_lost_an_open_version_heals(project, source, warehouse):
    create_orders(source, 4)
    project.configure({"shop.orders": {"history": True}})
    project.sync()
    warehouse.sql("delete from shop.orders__history where id < 3")
    source.sql("update orders set amount = 50 where id = 2")

    project.sync()

    assert History(warehouse, "orders", ROW).states()[-1] == source.contents("orders")
    assert len(project.logged("heal")) == 1


@pytest.mark.sources("postgres")
@pytest.mark.warehouses("duckdb")
@pytest.mark.long
def test_a_lake_that_was_switched_off_adds_up_to_the_table_again(project, source):
    create_orders(source, 5)
    source.sql("create table bag as select id / 2 as id, 'x' as item, 0 as amount from orders")
    for lake in ({"lake": "lake"}, {"lake": "lake"}, {}, {"lake": "lake"}):
        change_orders(source)
        source.sql("delete from bag where ctid = (select max(ctid) from bag)")
        project.configure({"shop.*": lake or {"keep": 1}})
        project.sync()

    for table in ("orders", "bag"):
        assert Lake(project, table).replayed(ROW) == source.contents(table)


@pytest.mark.sources("postgres")
@pytest.mark.warehouses("duckdb")
@pytest.mark.long
def test_a_change_of_drift_leaves_the_history_as_it_is(project, source):
    create_orders(source, 4)
    states = []
    for drift in ("apply", "stop", "apply"):
        project.configure({"shop.orders": {"history": True, "drift": drift}})
        change_orders(source)
        project.sync()
        states.append(source.contents("orders"))
    assert History(project.warehouse, "orders", ROW).states() == states
