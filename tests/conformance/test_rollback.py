"""A reload keeps the table as it was, and `rollback` puts that back."""

import pytest

from tests.harness.patterns import History, Lake, kept_copies
from tests.harness.run import KILLED
from tests.harness.shop import change_orders, create_orders


def test_rollbacks_go_back_through_the_kept_copies_and_the_next_sync_is_right(
    project, source, warehouse
):
    create_orders(source)
    project.configure({"shop.orders": {"keep": 2, "history": True, "lake": "lake"}})
    project.sync()
    assert (
        "no earlier copy" in project.report("rollback", "shop.orders", status=1)["orders"].problem
    )
    warehouse.sql("create view shop.everything as select * from shop.orders")
    states = [source.contents("orders")]
    for _ in range(3):
        change_orders(source)
        project.sync("--full")
        states.append(source.contents("orders"))
    assert [warehouse.contents(it) for it in kept_copies(warehouse, "orders")] == states[1:3]

    project.run("rollback", "shop.orders", failpoint="before_commit:kill").expect(KILLED)
    assert project.copy("orders") == states[3]
    for earlier in (states[2], states[1]):
        project.report("rollback", "shop.orders")
        assert warehouse.contents("shop.everything") == earlier
        states.append(earlier)
    project.report("rollback", "shop.orders", status=1)
    assert kept_copies(warehouse, "orders") == []

    project.sync()
    project.assert_exact()
    assert History(warehouse, "orders", "id, item, amount").states() == [*states, states[3]]
    assert Lake(project, "orders").replayed("id, item, amount") == states[3]


def test_changes_reload_keeps_one_copy_unless_keep_is_nought(project, source, warehouse):
    create_orders(source)
    project.configure({"shop.orders": {"changes": "reload"}})
    project.sync()
    for _ in range(2):
        before = source.contents("orders")
        change_orders(source)
        assert project.sync()["orders"].method == "reload"
    assert [warehouse.contents(it) for it in kept_copies(warehouse, "orders")] == [before]

    source.sql("alter table orders add column priority integer default 5")
    before = project.copy("orders")
    project.sync()
    project.report("rollback", "shop.orders")
    assert project.copy("orders") == [(*row, None) for row in before]

    project.sync()
    project.configure({"shop.orders": {"changes": "reload", "keep": 0}})
    project.sync()
    assert kept_copies(warehouse, "orders") == []
    project.assert_exact()


@pytest.mark.sources("postgres")
def test_soft_deletes_are_put_back_as_they_were(project, source):
    create_orders(source)
    project.configure({"shop.orders": {"deletes": "soft"}})
    project.sync()
    source.sql("delete from orders where id in (4, 5)")
    project.sync()
    before = project.copy("orders")

    change_orders(source)
    source.sql("insert into orders values (5, 'back', 0)")
    project.sync("--full")
    project.report("rollback", "shop.orders")

    assert project.copy("orders") == before
