"""Small tables are compared in memory, and asked about many at a time."""

from decimal import Decimal

import pytest

from tests.harness.shop import CHANGES, add_orders, change_orders, create_orders, noise

from_postgres = pytest.mark.sources("postgres")


@pytest.fixture(autouse=True)
def holding(project):
    project.hold_small_tables()


def test_each_table_gets_its_own_changes(project, source):
    for table in ("changed", "emptier", "idle", "longer"):
        create_orders(source, 20, table)
    project.sync()
    change_orders(source, "changed")
    source.sql("update changed set item = null where id = 5")
    source.sql("delete from emptier where id > 17")
    add_orders(source, [30], "longer")

    report = project.sync()

    assert {name: (table.changes, table.rows) for name, table in report.tables.items()} == {
        "shop.changed": ((3, 3, 1), 22),
        "shop.emptier": ((0, 0, 3), 17),
        "shop.idle": ((0, 0, 0), 20),
        "shop.longer": ((1, 0, 0), 21),
    }
    project.assert_exact()
    assert {table.status for table in project.sync().tables.values()} == {"unchanged"}


@from_postgres
@pytest.mark.warehouses("postgres")
def test_only_what_a_model_reads_or_memory_would_not_hold_is_staged(project, source, warehouse):
    def staged():
        with project.sync_paused_at("before_publish") as run:
            scratch = [name for name in project.copies() if name.startswith("martsync_staging.")]
            run.finish().expect(0)
        project.assert_exact()
        return bool(scratch)

    create_orders(source)
    create_orders(source, table="counted")
    project.settings["models"] = {"mart.total": {"sql": "select count(*) as n from shop.counted"}}
    project.configure()
    project.sync()

    change_orders(source)
    assert not staged()
    source.sql(f"update orders set item = '{noise(1, 10_000)}'")
    assert staged()
    change_orders(source, "counted")
    assert staged()
    assert warehouse.value("select n from mart.total") == 12


@from_postgres
def test_damage_to_a_copy_is_mended(project, source, warehouse):
    damage = {
        "lost": "delete from shop.lost where id = 3",
        "more": "insert into shop.more values (77, 'stray', 0)",
    }
    if not warehouse.as_warehouse.creates_keys:
        damage["twice"] = "insert into shop.twice select * from shop.twice where id = 3"
        damage["nulled"] = "insert into shop.nulled values (null, 'stray', 0)"
    for table in damage:
        create_orders(source, table=table)
    project.sync()

    for changes_too in (False, True):
        warehouse.sql("; ".join(damage.values()))
        for table in damage if changes_too else ():
            change_orders(source, table)

        report = project.sync()

        assert all(report[table].told("heal") for table in damage)
        project.assert_exact()


@from_postgres
@pytest.mark.warehouses("postgres")
def test_a_key_that_is_spelled_anew_is_the_same_key(project, source, warehouse):
    source.sql("create table rates (rate numeric primary key); insert into rates values (1.0), (2)")
    project.sync()
    source.sql("update rates set rate = 1.00 where rate = 1")

    assert project.sync()["rates"].changes == (0, 1, 0)
    assert (
        warehouse.value("select min(rate) from shop.rates").as_tuple() == Decimal("1.00").as_tuple()
    )


@from_postgres
def test_a_table_that_fails_or_is_refused_stops_no_other(project, source, warehouse):
    for table in ("orders", "emptied", "dropped"):
        create_orders(source, table=table)
    project.sync()
    change_orders(source)
    source.sql("delete from emptied")
    warehouse.sql("drop table shop.dropped")

    report = project.failed_sync()

    assert "refused to delete 10 of 10" in report["emptied"].problem
    assert report["orders"].changes == CHANGES
    project.assert_exact("orders", "dropped")
