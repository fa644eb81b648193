"""Models that are distributed, or are built from tables that are."""

import random

import pytest

from tests.harness.shop import change_orders, create_orders
from tests.models import test_random_models as workload
from tests.models.test_periods_and_masks import pass_midnight

BY_ID = {"distribute_by": "id"}
ALL = {"distribute_by": "all"}
LAYOUTS = {
    "star": {"sales": BY_ID, "people": ALL, "regions": ALL, "notes": ALL, "dim_person": ALL},
    "local_dimensions": {"sales": BY_ID, "facts": ALL},
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("seed", workload.SEEDS)
def test_models_equal_a_rebuild_after_every_batch(mart, citus, layout, seed):
    """The judge runs each model's SQL on copies of its inputs that are not distributed."""
    dice = random.Random(seed)
    placed = {
        **dict.fromkeys(["filtered", "inner_rows", "unmatched", "facts", "merged"], BY_ID),
        **dict.fromkeys(["by_tier", "bag"], ALL),
        "rekeyed": {"distribute_by": "code"},
        **LAYOUTS[layout],
    }
    models = {
        **{name: {"sql": sql, "key": key.split()} for name, (sql, key) in workload.TRACED.items()},
        **{name: {"sql": sql} for name, sql in workload.RECOMPUTED.items()},
        **workload.STAR,
    }
    tables = {"sales": {}, "notes": {}, "people": {"history": True}, "regions": {"deletes": "soft"}}
    mart.source.sql(workload.TABLES)
    mart.define(
        {f"shop.{name}": it | placed.get(name, {}) for name, it in tables.items()},
        **{name: it | placed.get(name, {}) for name, it in models.items()},
    )
    absent = set()
    for day in range(4):
        mart.source.sql("; ".join(workload.random_batch(dice, day)))
        if day == 3:
            mart.project.run("sync", failpoint="mid_model@5:kill")

        report = mart.sync()

        with citus.connect() as judge:
            judge.execute("begin; create schema plain")
            for name in [*tables, "people__history"]:
                judge.execute(f"create table plain.{name} as select * from shop.{name}")
            for name in (*workload.TRACED, *workload.RECOMPUTED):
                wanted = judge.execute(models[name]["sql"].replace("shop.", "plain.")).fetchall()
                assert mart.rows(f"select * from mart.{name}") == sorted(wanted, key=repr), name
            merged = judge.execute(workload.MERGED.replace("shop.", "plain.")).fetchall()
            judge.execute("rollback")
        assert mart.rows("select id, tier from mart.merged") == sorted(merged, key=repr)
        workload.assert_star_is_sound(mart, absent)
        recomputed = {
            name: report[name].reason
            for name in (*workload.TRACED, *workload.STAR)
            if report[name].method == "recompute"
        }
        assert recomputed == {}
    mart.report("verify")


def test_a_fact_is_worked_out_in_the_projects_time(mart, shop, citus):
    shop.sql("""
        create table customers (id integer primary key, city text);
        create table orders (id integer primary key, customer integer, sold timestamptz);
        insert into customers values (1, 'Oslo');
        insert into orders select n, 1, '2026-01-01 23:00+00' from generate_series(1, 8) n""")
    mart.define(
        {"shop.orders": BY_ID, "shop.customers": ALL},
        days={"kind": "calendar", "start": "2026-01-01", "end": "2026-01-31", **ALL},
        customers={
            "kind": "dimension",
            "sql": "select id, city from shop.customers",
            "key": ["id"],
            "track": ["city"],
            "surrogate_key": "customer_key",
            **ALL,
        },
        sales={
            "kind": "fact",
            "sql": "select id, customer, sold, cast(sold as date) as day from shop.orders",
            "key": ["id"],
            "dimensions": {
                "customer_key": {"dimension": "mart.customers", "by": "customer"},
                "date_key": {"dimension": "mart.days", "by": "sold"},
            },
            **BY_ID,
        },
        latest={"kind": "view", "sql": "select max(day) as day from mart.sales"},
    )
    mart.sync()
    shop.sql("update customers set city = 'Rome'; insert into orders values (9, 1, '2026-01-01')")
    assert mart.sync()["sales"].method == "incremental"
    mart.sync("--full")

    query = "select customer_key, date_key, day::text, count(*) from mart.sales group by 1, 2, 3"
    assert mart.rows(query) == [(1, 20260101, "2026-01-01", 8), (2, 20260101, "2026-01-01", 1)]
    asked = mart.project.run("query", "select max(sold::date) from shop.orders").expect(0)
    assert "2026-01-01" in asked.stdout
    assert citus.distributions().items() >= {("mart.sales", "id"), ("mart.days", "all")}


def test_checks_hold_across_shards(mart, shop):
    create_orders(shop)
    checks = [{"unique": ["item"]}, {"not_null": ["amount"]}]
    sales = {"sql": "select id, item, amount from shop.orders", "key": ["id"], "checks": checks}
    mart.define(
        {"shop.orders": BY_ID}, sales={**sales, "references": {"amount": "shop.orders"}, **BY_ID}
    )
    mart.sync()
    for row, words in (("'item 1', 1", "unique (item)"), ("'new', 77", "references (amount)")):
        shop.sql(f"delete from orders where id = 11; insert into orders values (11, {row})")
        assert words in mart.sync(status=1)["sales"].problem
    shop.sql("update orders set amount = 1")
    mart.sync()
    mart.assert_equal_to_sql("sales")


def test_models_move_to_the_workers_and_are_edited_there(mart, shop, citus):
    create_orders(shop)
    mart.project.settings["timezone"] = "Etc/GMT+12"
    sales = {"sql": "select id, amount from shop.orders", "key": ["id"]}
    daily = {**sales, "kind": "periodic", "period": "day"}
    mart.define({"shop.orders": BY_ID}, sales=sales, daily=daily, born={**daily, **BY_ID})
    mart.sync()
    mart.define(sales={**sales, **BY_ID}, daily={**daily, **BY_ID})
    mart.sync()
    change_orders(shop)
    pass_midnight(mart)
    mart.sync()
    mart.define(sales={"sql": "select id, item from shop.orders", "key": ["id"], **BY_ID})
    mart.sync()

    mart.assert_equal_to_sql("sales")
    for name in ("daily", "born"):
        assert citus.distributions()[f"mart.{name}__closed"] == "id"
        counts = mart.rows(f"select _is_open, count(*) from mart.{name} group by 1")
        assert counts == [(False, 10), (True, 12)]
    assert citus.distributions()["mart.sales"] == "id"


def test_models_that_cannot_be_distributed_are_refused(mart, shop):
    create_orders(shop)
    rows = {"sql": "select id, amount from shop.orders", "key": ["id"]}
    mart.define(
        loose={**rows, "distribute_by": "amount"},
        members={**rows, "kind": "dimension", **BY_ID},
        daily={**rows, "kind": "periodic", "period": "day", **ALL},
    )

    report = mart.sync(status=1)

    assert "not in its key (id)" in report["loose"].problem
    assert "distribute_by: all" in report["members"].problem
    assert "cannot be on all machines" in report["daily"].problem
