"""What users add in the warehouse: SQL around a load, and tables of their own design."""

from decimal import Decimal

import pytest

from tests.harness.shop import CHANGES, change_orders, create_orders


def test_hooks_run_around_changes_only_and_a_failing_one_undoes_its_table(
    project, source, warehouse
):
    create_orders(source)
    create_orders(source, 10, "refunds")
    warehouse.sql("create schema mart; create table mart.notes (hook text, seen integer)")
    note = "insert into mart.notes select '{}', count(*) from shop.orders"
    hooks = {"before": note.format("before"), "after": [note.format("after")]}
    project.configure({"shop.orders": hooks})
    project.sync()
    project.sync()
    change_orders(source)
    project.sync()
    notes = [("after", 10), ("after", 12), ("before", 0), ("before", 10)]
    assert warehouse.contents("mart.notes") == notes

    before = project.copy("orders")
    change_orders(source)
    change_orders(source, "refunds")
    project.configure({"shop.orders": {**hooks, "after": "delete from mart.nowhere"}})
    problem = project.failed_sync()["orders"].problem
    assert "after hook" in problem
    assert "nowhere" in problem
    assert (project.copy("orders"), warehouse.contents("mart.notes")) == (before, notes)
    project.assert_exact("refunds")

    project.configure({"shop.orders": hooks})
    assert project.sync()["orders"].changes == CHANGES
    project.assert_exact()


def test_a_hook_cannot_commit_half_a_run(project, source):
    create_orders(source)
    project.configure({"shop.orders": {"history": True}})
    project.sync()
    change_orders(source)
    before = project.copy("orders"), project.copy("orders__history")

    for hook in ("before", "after"):
        project.configure({"shop.orders": {"history": True, hook: "select 1; commit"}})
        assert "transaction" in project.failed_sync()["orders"].problem
        assert (project.copy("orders"), project.copy("orders__history")) == before


def test_a_before_that_clears_its_own_table_loses_no_row(project, source, warehouse):
    create_orders(source, 4)
    source.sql("create table tally (mark text); insert into tally values ('a'), ('a'), ('b')")
    project.configure(
        {
            "shop.orders": {"before": "delete from shop.orders", "deletes": "soft"},
            "shop.tally": {"before": "delete from shop.tally where mark = 'a'"},
        }
    )
    project.sync()
    source.sql("delete from orders where id < 3; insert into tally values ('a'), ('c')")
    project.sync()
    project.assert_exact("tally")

    source.sql("alter table orders drop column item; insert into orders values (1, 9)")
    project.sync()

    assert warehouse.rows(
        "select id, item, amount, _deleted_at is null from shop.orders order by id"
    ) == [
        (1, "item 1", 9, True),
        (2, "item 2", 2, False),
        (3, "item 3", 3, True),
        (4, "item 4", 4, True),
    ]


def test_a_table_of_the_users_own_design_keeps_it(project, source, warehouse):
    create_orders(source, 3)
    warehouse.sql("""
        create schema shop;
        create table shop.orders (
            remark text default 'none', amount numeric(4, 1), item text, id bigint primary key)""")
    design = warehouse.columns("shop.orders")
    project.sync()
    warehouse.sql("update shop.orders set remark = 'mine' where id = 2")
    source.sql("update orders set amount = 20 where id = 2; delete from orders where id = 1")
    project.sync()
    source.sql("update orders set item = 'new' where id = 2")
    project.sync("--full")

    rows = [("mine", Decimal(20), "new", 2), ("none", Decimal(3), "item 3", 3)]
    assert project.copy("orders") == rows
    assert project.report("verify")["orders"].equal

    source.sql("update orders set amount = 1000 where id = 3")
    problem = project.failed_sync()["orders"].problem
    assert "amount" in problem
    assert "id = 3" in problem
    assert project.copy("orders") == rows

    project.configure({"shop.orders": {"exclude_columns": ["amount"]}})
    project.sync()
    assert warehouse.rows("select distinct amount from shop.orders") == [(None,)]
    assert warehouse.columns("shop.orders") == design
    assert warehouse.primary_key("shop.orders") == ["id"]


def test_a_users_index_and_view_outlast_reloads_and_changes_of_shape(project, source, warehouse):
    create_orders(source)
    project.sync()
    create_view = "create view shop.amounts as select amount from shop.orders"
    warehouse.sql(f"create index mine on shop.orders (id); {create_view}")
    change_orders(source)
    project.sync("--full")
    project.configure({"shop.orders": {"rename": {"item": "thing"}}})
    project.sync()

    project.configure({"shop.orders": {"exclude_columns": ["item"], "mask": {"amount": "redact"}}})
    if warehouse.as_warehouse.retypes_under_views:
        project.sync()
    else:
        problem = project.failed_sync()["orders"].problem
        assert "column amount" in problem
        assert "A view, index or constraint depends on it" in problem
        warehouse.sql("drop view shop.amounts")
        project.sync()
        warehouse.sql(create_view)

    assert warehouse.contents("shop.amounts") == [("[redacted]",)] * 12
    warehouse.sql("drop index shop.mine")


@pytest.mark.sources("postgres")
@pytest.mark.long
def test_a_default_takes_no_null_and_a_users_key_survives_a_swap(project, source, warehouse):
    create_orders(source, 2)
    source.sql("update orders set amount = null where id = 1")
    warehouse.sql("""
        create schema shop;
        create table shop.orders (id integer primary key, item text, amount integer default 7)""")
    project.sync()
    project.assert_exact()

    # With no key to go by, each row is deleted and inserted again.
    source.sql("alter table orders drop constraint orders_pkey; update orders set id = 3 - id")
    assert project.sync()["orders"].changes == (2, 0, 2)
    project.assert_exact()
