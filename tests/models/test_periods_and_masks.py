"""Periodic snapshots, and masks that come after a model has stored a past."""

import pytest

pytestmark = [
    pytest.mark.sources("postgres"),
    pytest.mark.warehouses("duckdb", "postgres", "sqlserver"),
]

DAILY = {
    "kind": "periodic",
    "period": "day",
    "sql": "select id, name, city from shop.customers",
    "key": ["id"],
}


def pass_midnight(mart):
    """These two zones are 26 hours apart, so the second is always at a later date."""
    assert mart.project.settings["timezone"] == "Etc/GMT+12"
    mart.project.settings["timezone"] = "Pacific/Kiritimati"
    mart.define()


def test_the_open_period_follows_the_source_and_closed_ones_are_final(shop, warehouse):
    shop.project.settings["timezone"] = "Etc/GMT+12"
    counts = {"sql": "select _period, city, count(*) as n from mart.daily group by _period, city"}
    shop.define(daily=DAILY, counts=counts)
    shop.sync()
    shop.source.sql("update customers set city = 'Bern' where id = 1")
    assert shop.sync()["daily"].changes == (0, 1, 0)

    shop.source.sql("delete from customers where id = 2")
    pass_midnight(shop)
    shop.sync()
    closed = f"select id, city, {warehouse.as_warehouse.row_version} from mart.daily__closed"
    before = shop.rows(closed)
    shop.source.sql("update customers set city = 'Riga'")
    report = shop.sync()
    shop.define(daily={**DAILY, "sql": "select id, city, id * 2 as twice from shop.customers"})
    after = shop.rows(closed)
    shop.sync("--full")

    assert (report["daily"].method, report["daily"].rows, after) == ("incremental", 5, before)
    assert shop.rows("select cast(_is_open as integer), id, name, city, twice from mart.daily") == [
        (0, 1, "Ada", "Bern", None),
        (0, 2, "Bo", "Oslo", None),
        (0, 3, "Cy", "Rome", None),
        (1, 1, None, "Riga", 2),
        (1, 3, None, "Riga", 6),
    ]
    shop.assert_equal_to_sql("counts")


def test_a_later_mask_reaches_past_versions_closed_periods_and_kept_copies(shop, warehouse):
    shop.project.settings |= {"timezone": "Etc/GMT+12", "mask_key": "k" * 32}
    clean = "with c as (select id, name as who, city from shop.customers) select * from c"
    people = "select who, upper(city) as place, id from mart.clean"
    shop.define(
        clean={"sql": clean},
        daily=DAILY,
        dim_person={"kind": "dimension", "sql": people, "key": ["who"], "track": ["place"]},
        sizes={**DAILY, "sql": "select count(name) as n from shop.customers", "key": ["n"]},
        dropped={"sql": "select city, count(*) as n from shop.customers group by city"},
    )
    shop.sync()
    shop.source.sql(
        "update customers set city = 'Bern' where id = 1; delete from customers where id = 3"
    )
    pass_midnight(shop)
    shop.sync("--full")
    keys = shop.rows("select person_key, id, _valid_to from mart.dim_person")

    shop.define({"shop.customers": {"mask": {"name": "hash", "city": "hash"}}}, dropped=None)
    shop.sync()

    everything = repr([warehouse.contents(table) for table in warehouse.tables()]).lower()
    assert [word for word in ("'ada'", "'cy'", "oslo", "rome", "bern") if word in everything] == []
    assert shop.rows("select person_key, id, _valid_to from mart.dim_person") == keys
    assert shop.rows("select n from mart.sizes") == [(2,), (3,)]
    assert (
        warehouse.value(
            "select count(*) from mart.daily d join shop.customers c on c.name = d.name"
        )
        == 4
    )
    assert {table.status for table in shop.sync().values()} == {"unchanged"}
