"""Which models a run builds, in which order, and what it says of them."""

import pytest

pytestmark = [
    pytest.mark.sources("postgres"),
    pytest.mark.warehouses("duckdb", "postgres", "sqlserver"),
]

BY_CITY = {
    "sql": "select c.city, sum(o.amount) as amount from shop.orders o "
    "join shop.customers c on c.id = o.customer_id group by c.city",
    "key": ["city"],
}
TOP = {"sql": "select city, amount from mart.by_city where amount > 45", "key": ["city"]}
NAMES = {"sql": "select id, upper(name) as name from shop.customers", "key": ["id"]}


def methods(report):
    return {name: table.method for name, table in report.items() if not name.startswith("shop.")}


def test_inputs_come_first_and_only_what_they_change_is_written(shop):
    shop.define(
        best=TOP,
        seen={"kind": "view", "sql": "select * from mart.best;"},
        by_city=BY_CITY,
        names=NAMES,
    )
    assert list(methods(shop.sync())) == ["by_city", "best", "seen", "names"]
    assert shop.rows("select city, amount from mart.seen") == [("Oslo", 60)]
    assert set(methods(shop.sync()).values()) == {"skipped"}

    shop.source.sql("update orders set amount = 50 where id = 4")
    report = shop.sync()

    assert methods(report) == {
        "by_city": "incremental",
        "best": "incremental",
        "seen": "view",
        "names": "skipped",
    }
    assert (report["by_city"].changes, report["best"].changes) == ((0, 1, 0), (1, 0, 0))
    shop.assert_equal_to_sql("by_city", "best", "seen")


def test_pluses_choose_and_a_model_that_was_left_out_is_behind_and_catches_up(shop):
    shop.define(by_city=BY_CITY, best=TOP, names=NAMES)
    assert set(shop.sync("+mart.best")) == {"shop.orders", "shop.customers", "by_city", "best"}
    assert shop.report("status")["names"].state == "never synced"
    assert set(shop.sync("mart.names")) == {"names"}

    shop.source.sql("update orders set amount = 50 where id = 4")
    assert set(shop.sync("shop.orders")) == {"shop.orders"}
    status = shop.report("status")
    assert [status[name].state for name in ("by_city", "best", "names")] == [
        "behind",
        "behind",
        "ok",
    ]
    assert status["by_city"].notes == ["shop.orders has changed since it was built"]

    assert methods(shop.sync("shop.orders+")) == {"by_city": "recompute", "best": "incremental"}
    shop.assert_equal_to_sql("by_city", "best")
    assert {table.state for table in shop.report("status").values()} == {"ok"}


def test_edited_sql_rebuilds_under_the_views_on_it_and_can_be_rolled_back(shop):
    shop.define(names=NAMES, seen={"kind": "view", "sql": "select * from mart.names"})
    shop.sync()
    shop.define(names={**NAMES, "sql": "select id, lower(name) as name from shop.customers"})
    assert shop.sync()["names"].changes == (0, 3, 0)

    shop.report("rollback", "mart.names")
    assert shop.rows("select name from mart.seen") == [("ADA",), ("BO",), ("CY",)]
    assert shop.report("status")["names"].state == "behind"

    shop.define(names={**NAMES, "sql": "select cast(id as bigint) as id, city from shop.customers"})
    shop.sync()
    assert shop.rows("select * from mart.seen") == [(1, "Oslo"), (2, "Oslo"), (3, "Rome")]


def test_what_reads_the_clock_or_an_untracked_table_is_worked_out_in_every_run(shop, warehouse):
    warehouse.sql("create schema own")
    warehouse.sql("create table own.rates (rate integer); insert into own.rates values (2)")
    shop.define(
        dated={"sql": "select id from shop.orders where ordered_at < current_timestamp"},
        rated={
            "sql": "select id, amount * rate as amount from shop.orders, own.rates",
            "key": ["id"],
        },
    )
    shop.sync()
    warehouse.sql("update own.rates set rate = 3")

    report = shop.sync()

    assert (report["dated"].method, report["dated"].status) == ("recompute", "unchanged")
    assert report["rated"].changes == (0, 4, 0)
    assert "own.rates, which martsync does not track" in report["rated"].reason


def test_a_failure_stops_only_what_is_built_from_it(shop):
    ratio = {
        "sql": "select id, cast(city as integer) as n from shop.customers where id > 3",
        "key": ["id"],
    }
    shop.define(ratio=ratio, after={"sql": "select * from mart.ratio"}, names=NAMES)
    shop.sync()
    shop.source.sql("insert into customers values (4, 'Di', 'Bern')")

    report = shop.sync(status=1)

    assert [report[name].status for name in ("shop.customers", "names", "ratio")] == [
        "synced",
        "synced",
        "failed",
    ]
    assert shop.report("status")["after"].notes == ["mart.ratio has failed"]

    shop.source.sql("update customers set city = '7' where id = 4")
    shop.sync()
    assert shop.rows("select * from mart.after") == [(4, 7)]


def test_a_failing_copy_holds_its_models_back(shop):
    shop.define({"shop.customers": {"max_deletes": "5%"}}, by_city=BY_CITY)
    shop.sync()
    shop.source.sql("delete from customers; update orders set amount = 1")

    assert "since shop.customers failed" in shop.sync(status=1)["by_city"].problem
    assert shop.rows("select * from mart.by_city") == [("Oslo", 60), ("Rome", 40)]


def test_a_model_commits_with_its_inputs(shop):
    shop.define(by_city=BY_CITY)
    shop.sync()
    shop.source.sql("update orders set amount = amount + 1")

    shop.project.run("sync", failpoint="mid_model:kill")
    assert shop.warehouse.value("select sum(amount) from shop.orders") == 100
    shop.project.run("sync", failpoint="after_commit:kill")
    assert shop.warehouse.value("select sum(amount) from mart.by_city") == 104


def test_mistakes_are_named(shop):
    shop.define(a={"sql": "select * from mart.b"}, b={"sql": "select 1 as n", "needs": ["mart.a"]})
    assert "mart.a -> mart.b -> mart.a" in shop.project.run("sync").expect(2).stderr

    shop.warehouse.sql("create schema mart")
    shop.warehouse.sql("create table mart.mine (n integer); insert into mart.mine values (1)")
    shop.define(
        a={"sql": "select * from shop.ordres"},
        b={"sql": "select id from shop.orders", "key": ["idd"]},
        c={"sql": "select customer_id from shop.orders", "key": ["customer_id"]},
        mine={"sql": "select 2 as n"},
    )
    report = shop.sync(status=1)
    assert "Did you mean shop.orders?" in report["a"].problem
    assert "no column idd" in report["b"].problem
    assert "more than one row has customer_id = 1" in report["c"].problem
    assert "adopt: true" in report["mine"].problem

    shop.define(a=None, b=None, c=None, mine={"sql": "select 2 as n", "adopt": True})
    shop.sync()
    assert shop.rows("select * from mart.mine") == [(2,)]


def test_plan_says_which_way_each_goes_and_changes_nothing(shop):
    shop.define(
        by_city=BY_CITY,
        most={
            "sql": "select customer_id, max(amount) as most from shop.orders group by customer_id"
        },
        ranked={
            "sql": "select id, rank() over (order by amount) as place from shop.orders",
            "key": ["id"],
        },
    )
    plan = shop.report("plan")

    assert methods(plan) == {"by_city": "incremental", "most": "incremental", "ranked": "recompute"}
    assert "sums and counts" in plan["by_city"].reason
    assert ("groups" in plan["most"].reason, plan["most"].key) == (True, ["customer_id"])
    assert "window function" in plan["ranked"].reason
    assert shop.warehouse.tables() == []


def test_verify_finds_a_model_that_was_written_to_and_repair_mends_it(shop):
    shop.define(by_city=BY_CITY)
    shop.sync()
    assert shop.report("verify")["by_city"].equal
    shop.warehouse.sql("update mart.by_city set amount = 0 where city = 'Rome'")
    assert shop.report("verify", status=1)["by_city"].different == 1

    shop.warehouse.sql("update shop.orders set amount = 999 where id = 1")
    shop.report("verify", "--repair")
    assert shop.rows("select * from mart.by_city") == [("Oslo", 60), ("Rome", 40)]


def test_hooks_run_when_it_changes(shop):
    shop.warehouse.sql("create schema own")
    shop.warehouse.sql("create table own.log (rows_then integer)")
    note = "insert into own.log select count(*) from mart.names"
    shop.define(names={**NAMES, "before": note, "after": note, "indexes": [["id"]]})
    shop.sync()
    shop.sync()
    shop.source.sql("insert into customers values (4, 'Di', 'Bern')")
    shop.sync()

    assert shop.rows("select * from own.log") == [(0,), (3,), (3,), (4,)]


def test_a_large_change_is_recomputed_and_new_columns_come_through(shop):
    shop.define(copy={"sql": "select * from shop.customers", "key": ["id"]})
    shop.sync()
    shop.source.sql("insert into customers select n, 'x', 'y' from generate_series(4, 1500) n")
    assert "cheaper" in shop.sync()["copy"].reason

    shop.source.sql("alter table customers add column stars integer default 5")
    shop.sync()
    assert shop.warehouse.value("select sum(stars) from mart.copy") == 7500


@pytest.mark.warehouses("postgres")
def test_each_way_to_read_the_clock_is_noticed(shop):
    clocks = {"a": "'today'", "b": "'yesterday 10:00'", "c": "localtimestamp(0)"}
    select = "select id from shop.orders where ordered_at < "
    shop.define(**{name: {"sql": select + it, "key": ["id"]} for name, it in clocks.items()})
    shop.sync()

    report = shop.sync()
    assert [report[name].method for name in clocks] == ["recompute"] * 3


@pytest.mark.long
def test_marked_rows_that_repeat_a_new_key_stay_as_they_are(shop):
    shop.source.sql("insert into customers values (4, 'Ada', 'Bern'), (5, 'Bo', 'Bern')")
    counts = "select city, count(*) as n, count(_deleted_at) as gone from shop.customers group by 1"
    shop.define({"shop.customers": {"deletes": "soft"}}, cities={"sql": counts})
    shop.sync()
    shop.source.sql("delete from customers where id in (2, 4, 5)")
    shop.sync()
    shop.define({"shop.customers": {"deletes": "soft", "key": ["name"]}})
    shop.sync()

    shop.source.sql("""
        update customers set city = 'Riga' where id = 1;
        insert into customers values (6, 'Bo', 'Riga')""")
    assert shop.sync()["cities"].method == "incremental"

    shop.assert_equal_to_sql("cities")
    assert shop.rows("select id from shop.customers where _deleted_at is null") == [
        (1,),
        (3,),
        (6,),
    ]
    assert shop.rows("select id from shop.customers where city = 'Riga'") == [(1,), (6,)]
