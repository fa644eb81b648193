"""Rows that several systems each give some columns of."""

import pytest

pytestmark = [
    pytest.mark.sources("postgres"),
    pytest.mark.warehouses("duckdb", "postgres", "sqlserver"),
]

WIDGETS = {
    "kind": "entity",
    "key": ["id"],
    "from": {
        "shop.made": {"id": "id", "name": "upper(name)"},
        "shop.sold": {"id": "widget", "name": "label", "price": "price"},
    },
}


@pytest.fixture
def widgets(mart):
    mart.source.sql("""
        create table made (id integer primary key, name text);
        create table sold (widget bigint primary key, label text, price integer);
        insert into made values (1, 'bolt'), (2, null);
        insert into sold values (2, 'Nut', 5), (3, 'Pin', 7)""")

    def after(change):
        if change:
            mart.source.sql(change)
        mart.sync()
        return mart.rows("select id, name, price from mart.widgets")

    return after


def test_each_system_owns_its_columns_and_takes_them_along(mart, widgets):
    mart.define({"shop.sold": {"deletes": "soft"}}, widgets=WIDGETS)
    assert widgets("") == [(1, "BOLT", None), (2, "Nut", 5), (3, "Pin", 7)]

    assert widgets(
        "insert into sold values (1, 'Other', 9); delete from sold where widget = 2"
    ) == [
        (1, "BOLT", 9),
        (2, None, None),
        (3, "Pin", 7),
    ]
    assert mart.rows("select id from mart.widgets where _updated_at > _inserted_at") == [(1,), (2,)]
    assert widgets("delete from made") == [(1, "Other", 9), (3, "Pin", 7)]
    assert mart.sync("--full")["widgets"].changes == (0, 0, 0)


def test_with_any_one_delete_removes_it_until_a_system_writes_it_again(mart, widgets):
    mart.define(widgets={**WIDGETS, "delete_when": "any"})
    widgets("")
    without_2 = [(1, "BOLT", None), (3, "Pin", 7)]

    assert widgets("delete from made where id = 2") == without_2
    assert mart.sync("--full")["widgets"].changes == (0, 0, 0)
    assert (2, "Nut", 6) in widgets("update sold set price = 6 where widget = 2")

    # The same holds for changes that it was left out of.
    widgets("insert into made values (2, 'nut')")
    mart.source.sql("delete from sold where widget = 2")
    mart.sync("shop.sold")
    assert widgets("") == without_2


def test_a_system_with_one_key_twice_is_named(mart, widgets):
    mart.define(widgets={**WIDGETS, "from": {"shop.sold": {"id": "1", "price": "price"}}})
    assert "in shop.sold: its key (id) is not unique" in mart.sync(status=1)["widgets"].problem
