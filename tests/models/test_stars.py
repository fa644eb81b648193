"""Dimensions, calendars, and the facts that name their members."""

from datetime import date

import pytest

pytestmark = [
    pytest.mark.sources("postgres"),
    pytest.mark.warehouses("duckdb", "postgres", "sqlserver"),
]

CUSTOMER = {
    "kind": "dimension",
    "sql": "select id, name, city from shop.customers",
    "key": ["id"],
    "track": ["city"],
}
DATED = {**CUSTOMER, "sql": "select id, name, city, since from shop.customers", "time": "since"}
SALES = {
    "kind": "fact",
    "sql": "select id, customer_id, ordered_at, amount from shop.orders",
    "key": ["id"],
    "dimensions": {"customer_key": {"dimension": "mart.dim_customer", "by": ["customer_id"]}},
}
TIMED_SALES = {**SALES, "time": "ordered_at"}


def versions(mart, columns="name, city"):
    return mart.rows(f"""
        select customer_key, id, {columns}, cast(_is_current as integer) from mart.dim_customer
        where customer_key <> -1""")


def cities(mart):
    rows = mart.rows("""
        select f.id, d.city from mart.sales f
        join mart.dim_customer d on d.customer_key = f.customer_key""")
    return [city for _, city in rows]


def test_a_tracked_change_opens_a_version_and_others_reach_every_version(shop):
    shop.define(dim_customer=CUSTOMER, sales=TIMED_SALES)
    shop.sync()
    shop.source.sql(
        "update customers set city = 'Bern' where id = 1; delete from customers where id = 3"
    )
    assert shop.sync()["sales"].status == "unchanged"
    shop.source.sql("""
        update customers set name = 'Ade' where id = 1;
        insert into orders values (5, 1, '2999-01-01', 1), (6, 3, '2999-01-01', 1),
            (7, null, null, 1)""")
    shop.sync()
    expected = [
        (1, 1, "Ade", "Oslo", 0),
        (2, 2, "Bo", "Oslo", 1),
        (3, 3, "Cy", "Rome", 0),
        (4, 1, "Ade", "Bern", 1),
    ]

    assert versions(shop) == expected
    assert cities(shop) == ["Oslo", "Oslo", "Oslo", "Rome", "Bern", "Rome", None]

    report = shop.sync("--full")
    assert (versions(shop), report["sales"].changes) == (expected, (0, 0, 0))

    shop.source.sql("insert into customers values (3, 'Cy', 'Rome')")
    shop.sync()
    assert versions(shop) == [*expected, (5, 3, "Cy", "Rome", 1)]


def test_a_dated_change_moves_only_the_facts_from_then_on(shop):
    shop.source.sql("alter table customers add column since timestamp default '2020-01-01'")
    shop.define(dim_customer=DATED, sales=TIMED_SALES)
    shop.sync()

    shop.source.sql("update customers set city = 'Bern', since = '2026-03-10 10:00' where id = 1")
    assert shop.sync()["sales"].changes == (0, 1, 0)
    assert cities(shop) == ["Oslo", "Bern", "Oslo", "Rome"]

    # Its time has not moved, so the change is dated by the run.
    shop.source.sql("update customers set city = 'Riga' where id = 3")
    assert shop.sync()["sales"].changes == (0, 0, 0)


def test_each_change_to_a_fact_touches_that_fact_alone(shop):
    shop.define(dim_customer=CUSTOMER, sales=TIMED_SALES)
    shop.sync()
    shop.source.sql("""
        update orders set amount = 11 where id = 1;
        update orders set customer_id = 3 where id = 2;
        delete from orders where id = 3""")

    report = shop.sync()

    assert (report["sales"].method, report["sales"].changes) == ("incremental", (0, 2, 1))
    assert cities(shop) == ["Oslo", "Rome", "Rome"]


def test_an_early_fact_gets_a_placeholder_that_is_filled_in(shop):
    members = {"sql": "select count(*) as n from mart.dim_customer"}
    shop.define(
        dim_customer={**CUSTOMER, "checks": [{"not_null": "name"}]},
        members=members,
        sales=TIMED_SALES,
    )
    shop.source.sql("insert into orders values (5, 8, '2026-01-01', 1)")
    shop.sync()
    shop.source.sql("insert into orders values (6, 9, '2026-01-01', 1), (7, 9, '2026-01-01', 1)")
    shop.sync()
    assert versions(shop)[3:] == [(4, 8, None, None, 1), (5, 9, None, None, 1)]
    shop.assert_equal_to_sql("members")

    shop.source.sql("insert into customers values (9, 'Ivo', 'Graz')")

    assert shop.sync()["sales"].status == "unchanged"
    assert cities(shop)[4:] == [None, "Graz", "Graz"]
    assert shop.rows(
        "select id from mart.dim_customer where cast(_is_placeholder as integer) = 1"
    ) == [(8,)]


def test_a_fact_with_no_time_keeps_its_version_through_rebuilds(shop):
    shop.define(dim_customer=CUSTOMER, sales=SALES)
    shop.sync()
    shop.source.sql("""
        update customers set city = 'Bern' where id = 1;
        update orders set amount = 0 where id = 1;
        update orders set customer_id = 1 where id = 3""")
    shop.sync()
    shop.sync("--full")

    assert cities(shop) == ["Oslo", "Oslo", "Bern", "Rome"]


def test_a_calendar_plays_several_roles_in_the_projects_zone(shop):
    shop.source.sql("""
        alter table orders add column paid_at timestamptz;
        update orders set paid_at = '2026-07-01 22:30+00' where id = 1;
        update orders set paid_at = '2026-01-01 22:30+00' where id = 3;
        update orders set paid_at = '2027-01-01 00:00+00' where id = 4""")
    shop.project.settings["timezone"] = "Europe/Berlin"
    days = {"kind": "calendar", "start": "2026-01-01", "end": "2026-12-31"}
    roles = {
        f"{role}_key": {"dimension": "mart.dim_date", "by": f"{role}_at"}
        for role in ("ordered", "paid")
    }
    shop.define(
        dim_date=days, sales={**SALES, "sql": "select * from shop.orders", "dimensions": roles}
    )
    assert shop.sync()["dim_date"].rows == 366
    keys = "select id, ordered_key, paid_key from mart.sales"
    assert shop.rows(keys) == [
        (1, 20260110, 20260702),
        (2, 20260310, -1),
        (3, 20260111, 20260101),
        (4, 20260201, -1),
    ]
    assert shop.rows("""
        select "date", quarter, month_name, day_of_week, iso_week from mart.dim_date
        where date_key = 20260704""") == [(date(2026, 7, 4), 3, "July", 6, 27)]

    shop.define(dim_date={**days, "end": "2027-12-31"})
    shop.sync()
    assert shop.rows(keys)[3] == (4, 20260201, 20270101)


def test_edits_to_a_dimension_open_no_version_and_lose_no_past(shop):
    shop.define(dim_customer=CUSTOMER)
    shop.sync()
    shop.source.sql(
        "update customers set city = 'Bern' where id = 1; delete from customers where id > 1"
    )
    shop.sync()

    edited = {
        **CUSTOMER,
        "sql": "select id, name, id * 10 as tier from shop.customers",
        "track": ["tier"],
    }
    shop.define(dim_customer=edited)
    assert "city is gone from its SQL" in shop.sync()["dim_customer"].told("drift")[0]
    assert [row for row in versions(shop, "city, tier") if row[1] == 1] == [
        (1, 1, "Oslo", None, 0),
        (4, 1, "Bern", 10, 1),
    ]

    for wrong, message in [
        ({**edited, "key": ["name"]}, "its versions are kept by (id)"),
        ({**edited, "track": ["teir"]}, "Did you mean tier?"),
        ({"sql": edited["sql"]}, "could not make again"),
    ]:
        shop.define(dim_customer=wrong)
        assert message in shop.sync(status=1)["dim_customer"].problem
    assert len(versions(shop)) == 4


@pytest.mark.warehouses("duckdb")
def test_status_names_the_columns_that_make_a_dimension_big(shop):
    sql = """
        select range as id, case when range < 500 then c.city end as city,
            case when range < 2 then c.name end as name
        from range(1000001), shop.customers c where c.id = 1"""
    shop.define(dim_customer={**CUSTOMER, "sql": sql, "track": ["city", "name"]})
    shop.sync()
    shop.source.sql("update customers set city = 'Bern', name = 'Ade'")
    shop.sync()

    [note] = shop.report("status")["dim_customer"].notes
    assert "opened by city (500). A mini-dimension" in note


@pytest.mark.warehouses("duckdb")
@pytest.mark.long
def test_a_time_that_comes_later_and_runs_ahead_of_the_clock_keeps_versions_in_order(shop):
    shop.define(dim_customer=CUSTOMER)
    shop.sync()
    shop.source.sql("""
        alter table customers add column since timestamp;
        update customers set city = 'Bern', since = now() + interval '9 h' where id = 1""")
    shop.define(dim_customer=DATED)
    shop.sync()
    shop.source.sql("delete from customers where id = 1")
    shop.sync()

    (_, first_end), (start, end) = shop.warehouse.rows("""
        select _valid_from, _valid_to from mart.dim_customer where id = 1 order by customer_key""")
    assert first_end == start <= end
    assert len(versions(shop)) == 4
