"""Every run is in the warehouse's run log."""

import json

import pytest

from tests.harness.shop import CHANGES, change_orders, create_orders

pytestmark = pytest.mark.sources("sqlite")


@pytest.fixture(autouse=True)
def shop(source):
    create_orders(source)
    create_orders(source, table="returns")


def test_runs_tables_events_and_errors_are_recorded(project, source, warehouse):
    project.sync()
    change_orders(source)
    source.sql("alter table orders add column note text")
    project.configure({"shop.returns": {"after": "select 1 / no_such_column"}})
    change_orders(source, "returns")

    failed = project.failed_sync()

    (first, *_), (second, *_) = runs = warehouse.rows("""
        select id, command, outcome, table_count, changed_count, failed_count, inserted, row_count
        from martsync.runs where seconds > 0 and lag_seconds >= 0 order by started_at""")
    assert runs == [
        (first, "sync", "ok", 2, 2, 0, 20, 20),
        (second, "sync", "failed", 2, 1, 1, 3, 22),
    ]
    assert warehouse.rows(f"""
        select name, outcome, method, inserted, updated, deleted, row_count
        from martsync.run_tables where run_id = {second} order by name""") == [
        ("shop.orders", "synced", failed["orders"].method, *CHANGES, 12),
        ("shop.returns", "failed", failed["returns"].method, 0, 0, 0, 10),
    ]
    assert failed["returns"].error["code"] or warehouse.engine == "duckdb"
    assert warehouse.rows(
        "select run_id, name, kind, step, code from martsync.events order by 2"
    ) == [
        (second, "shop.orders", "drift", None, None),
        (second, "shop.returns", "error", "publish", failed["returns"].error["code"] or None),
    ]


def test_a_warehouse_of_format_1_is_read_as_it_is_and_migrated_by_a_sync(
    project, source, warehouse
):
    project.sync()
    warehouse.sql("drop table martsync.runs; drop table martsync.run_tables")
    warehouse.sql("""
        create table martsync.old as select happened_at, name, kind, message from martsync.events;
        drop table martsync.events;
        alter table martsync.old rename to events;
        insert into martsync.events values (now(), 'shop.orders', 'drift', 'from before');
        update martsync.format set version = 1""")
    change_orders(source)

    assert project.report("status")["orders"].rows == 10
    project.report("plan")
    project.report("check")
    assert warehouse.value("select version from martsync.format") == 1

    assert project.sync()["orders"].changes == CHANGES
    assert warehouse.value("select version from martsync.format") == 2
    assert warehouse.value("select count(*) from martsync.runs") == 1
    assert project.logged("drift") == ["from before"]
    project.assert_exact()


def test_retention_removes_the_old_runs_of_its_own_project(project, source, warehouse):
    project.sync()
    source.sql("alter table orders add column note text")
    project.sync()
    project.report("sync", "shop.orders")
    days = 40 * 86400 * 1_000_000
    warehouse.sql(f"""
        update martsync.runs set project = 'other' where table_count = 1;
        update martsync.runs set id = id - {days};
        update martsync.run_tables set run_id = run_id - {days};
        update martsync.events set run_id = run_id - {days}""")

    def counts():
        tables = ("runs", "run_tables", "events")
        return [warehouse.value(f"select count(*) from martsync.{table}") for table in tables]

    project.sync()
    assert counts() == [4, 7, 1]
    project.settings["retention"] = "30d"
    project.configure()
    project.sync()
    assert counts() == [3, 5, 0]


@pytest.mark.warehouses("duckdb")
def test_every_line_of_the_json_log_is_json(project, source, warehouse):
    project.sync()
    source.sql("delete from returns; alter table orders add column note text")

    result = project.run("sync", "--log-format", "json").expect(1)

    warning, error, summary = (json.loads(line) for line in result.stderr.splitlines())
    assert (warning["level"], warning["kind"], warning["name"]) == (
        "warning",
        "drift",
        "shop.orders",
    )
    assert (error["level"], error["step"], error["name"]) == ("error", "guard", "shop.returns")
    assert (summary["outcome"], summary["tables"], summary["failed"]) == ("failed", 2, 1)
    assert summary["run_id"] == warehouse.value("select max(id) from martsync.runs")
    slip = project.run("sync", "--no-such-flag", "--log-format=json").expect(2)
    assert json.loads(slip.stderr)["level"] == "error"
