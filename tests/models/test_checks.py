"""Checks on a model's rows before they are published, and tests on given rows."""

import pytest

pytestmark = [
    pytest.mark.sources("postgres"),
    pytest.mark.warehouses("duckdb", "postgres", "sqlserver"),
]

CHECKS = {
    "not_null": ({"not_null": ["amount"]}, "(5, 1, '2026-05-05', null)", "id = 5, amount = NULL"),
    "unique": ({"unique": ["customer_id", "amount"]}, "(5, 2, null, 30)", "2 rows fail"),
    "accepted": (
        {"accepted": {"customer_id": [1, 2, 3]}},
        "(5, 4, null, 1)",
        "id = 5, customer_id = 4",
    ),
    "references": (
        {"references": {"customer_id": "shop.customers"}},
        "(5, 4, null, 2)",
        "to shop.customers: id = 5",
    ),
    "sql": (
        {"sql": "select id, amount from this where amount < 0"},
        "(5, 1, null, -1)",
        "amount = -1",
    ),
}


def test_a_failed_check_keeps_the_last_good_table_and_shows_rows(shop):
    model = {"sql": "select * from shop.orders", "key": ["id"]}
    shop.define(
        **{f"c_{name}": {**model, "checks": [check]} for name, (check, _, _) in CHECKS.items()}
    )
    shop.sync()
    for name, (_, row, shown) in CHECKS.items():
        shop.source.sql(f"delete from orders where id = 5; insert into orders values {row}")
        before = shop.rows(f"select * from mart.c_{name}")

        report = shop.sync(status=1)

        assert shown in report[f"c_{name}"].problem
        assert (report[f"c_{name}"].error["code"], report["shop.orders"].status) == (
            "check",
            "synced",
        )
        assert shop.rows(f"select * from mart.c_{name}") == before

    shop.source.sql("delete from orders where id = 5")
    shop.sync()
    shop.source.sql("delete from customers where id = 3")
    assert "id = 4, customer_id = 3" in shop.sync(status=1)["c_references"].problem


def test_tests_run_on_given_rows_and_touch_nothing(shop, warehouse):
    def customer(city):
        return {"shop.customers": [{"id": 1, "city": city}]}

    dimension = {
        "kind": "dimension",
        "sql": "select id, city from shop.customers",
        "key": ["id"],
        "track": ["city"],
        "tests": [
            {
                "name": "a move opens a version",
                "steps": [
                    {"given": customer("Oslo")},
                    {
                        "at": "2026-02-01",
                        "given": customer("Rome"),
                        "expect": [
                            {
                                "city": "Oslo",
                                "_valid_to": "2026-02-01 00:00:00+00:00",
                                "_is_current": False,
                            },
                            {"city": "Rome", "_valid_to": None, "_is_current": True},
                        ],
                    },
                ],
            }
        ],
    }
    totals = {
        "sql": "select c.city, sum(amount) as total from shop.orders "
        "join mart.dim_customer c on c.id = orders.customer_id group by c.city",
        "tests": [
            {
                "given": customer("Oslo")
                | {"shop.orders": [{"customer_id": 1, "amount": 2.5}] * 2},
                "expect": [{"city": "Oslo", "total": 5}],
            }
        ],
    }
    weekly = {
        "kind": "periodic",
        "period": "week",
        "sql": "select city from shop.customers",
        "tests": [
            {
                "name": "a missed week holds no rows",
                "steps": [
                    {"at": "2026-03-08 23:59", "given": customer("Oslo")},
                    {
                        "at": "2026-03-16",
                        "given": customer("Rome"),
                        "expect": [
                            {"_period": "2026-03-02", "city": "Oslo"},
                            {"_period": "2026-03-16", "city": "Rome"},
                        ],
                    },
                ],
            }
        ],
    }
    shop.define(dim_customer=dimension, totals=totals, weekly=weekly)
    assert "3 of 3 tests passed" in shop.project.run("test").expect(0).stdout
    assert warehouse.tables() == []

    shop.sync()
    before = {table: warehouse.contents(table) for table in warehouse.tables()}
    totals["tests"][0]["expect"][0]["total"] = 6
    shop.define()
    output = shop.project.run("test", "mart.totals").expect(1).stdout

    assert [line.split() for line in output.splitlines() if line.startswith(("-", "+"))] == [
        ["-", "expected", "Oslo", "6"],
        ["+", "found", "Oslo", "5"],
    ]
    assert {table: warehouse.contents(table) for table in warehouse.tables()} == before
