"""A run that would remove too much of a table leaves that table untouched."""

import re

import pytest

from tests.harness.shop import CHANGES, add_orders, change_orders, create_orders


def test_a_mass_delete_stops_only_its_table_until_it_is_allowed(project, source):
    create_orders(source, 5000)
    create_orders(source, 10, "refunds")
    project.sync()
    before = project.copy("orders")
    source.sql("delete from orders where id > 188; update orders set amount = -1 where id = 1")
    change_orders(source, "refunds")

    report = project.failed_sync()

    assert re.search(r"4,812 of 5,000.*96%.*5%", report["orders"].problem)
    assert "martsync sync shop.orders --allow-deletes" in report["orders"].problem
    assert (report["orders"].status, report["refunds"].changes) == ("failed", CHANGES)
    assert project.failed_sync()["orders"].status == "failed"
    assert project.copy("orders") == before
    project.assert_exact("refunds")

    assert project.sync("shop.orders", "--allow-deletes")["orders"].changes == (0, 1, 4812)
    assert project.copies() == ["shop.orders", "shop.refunds"]
    project.assert_exact()


@pytest.mark.parametrize(
    ("rows", "settings", "most"),
    [(4000, {}, 200), (200, {}, 100), (2000, {"max_deletes": "20%"}, 400)],
    ids=["five_per_cent", "a_hundred_rows", "max_deletes"],
)
def test_the_limit_passes_and_one_row_more_does_not(project, source, rows, settings, most):
    create_orders(source, rows)
    project.configure({"shop.orders": settings} if settings else None)
    project.sync()

    source.sql(f"delete from orders where id <= {most + 1}")
    assert project.failed_sync()["orders"].status == "failed"

    add_orders(source, [1])
    assert project.sync()["orders"].changes == (0, 0, most)
    project.assert_exact()


def test_even_a_tiny_table_is_not_emptied_until_the_guard_is_off(project, source):
    create_orders(source, 3)
    project.sync()
    source.sql(source.as_source.empty_table.format("orders"))

    assert "--allow-deletes" in project.failed_sync()["orders"].problem
    assert len(project.copy("orders")) == 3

    project.configure({"shop.orders": {"max_deletes": "100%"}})
    assert project.sync()["orders"].changes == (0, 0, 3)
    assert project.copy("orders") == []


def test_inserts_do_not_hide_deletes_from_the_guard(project, source):
    create_orders(source, 1000)
    project.sync()
    before = project.copy("orders")
    source.sql("update orders set id = id + 1000 where id > 500")

    assert "--allow-deletes" in project.failed_sync()["orders"].problem
    assert project.copy("orders") == before


def test_a_reload_is_guarded(project, source):
    create_orders(source, 1000)
    project.sync()
    source.sql("delete from orders where id > 500")

    assert "--allow-deletes" in project.failed_sync("--full")["orders"].problem
    project.configure({"shop.orders": {"changes": "reload"}})
    assert "--allow-deletes" in project.failed_sync()["orders"].problem
    assert len(project.copy("orders")) == 1000

    project.sync("--allow-deletes")
    project.assert_exact()


def test_a_table_with_no_key_is_guarded(project, source):
    source.sql("create table visits (page integer)")
    source.insert("visits", ((n % 2,) for n in range(1000)))
    project.sync()
    source.sql("delete from visits where page = 1")

    assert "--allow-deletes" in project.failed_sync()["visits"].problem
    assert len(project.copy("visits")) == 1000


def test_a_schema_change_is_no_way_around_the_guard(project, source, warehouse):
    create_orders(source, 1000)
    project.sync()
    source.sql("delete from orders where id > 5; alter table orders add column note text")

    assert "--allow-deletes" in project.failed_sync()["orders"].problem
    assert warehouse.value("select count(*) from shop.orders") == 1000


@pytest.mark.sources("postgres")
@pytest.mark.warehouses("duckdb")
@pytest.mark.long
def test_a_reload_under_a_narrow_filter_does_not_replace_the_whole_table(project, source):
    create_orders(source, 1000)
    project.sync()
    project.configure({"shop.orders": {"where": "id > 990"}})

    assert "990 of 1,000" in project.failed_sync("--full")["orders"].problem
    project.assert_exact()
