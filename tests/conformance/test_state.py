"""martsync's state lives in the warehouse, and one run at a time owns it."""

import pytest

from tests.harness.shop import CHANGES, change_orders, create_orders


@pytest.fixture(autouse=True)
def synced_then_changed(project, source):
    create_orders(source)
    project.sync()
    change_orders(source)


def test_a_second_run_says_who_holds_the_lock_and_disturbs_nothing(project):
    project.env["MARTSYNC_LOCK_WAIT"] = "1"

    with project.sync_paused_at("after_stage") as first:
        second = project.run("sync").expect(1)

        assert str(first.pid) in second.output
        assert first.finish().expect(0)["orders"].changes == CHANGES

    project.assert_exact()


def test_runs_that_overlap_take_turns_and_apply_a_change_once(project):
    project.env["MARTSYNC_LOCK_WAIT"] = "60"

    with (
        project.sync_paused_at("after_lock") as first,
        project.start("sync", "--format", "json") as second,
        project.start("sync", "--format", "json") as third,
    ):
        changes = [run.finish().expect(0)["orders"].changes for run in (first, second, third)]

    assert changes == [CHANGES, (0, 0, 0), (0, 0, 0)]
    project.assert_exact()


def test_state_of_a_newer_format_is_refused(project, warehouse):
    assert warehouse.value("select version from martsync.format") == 2
    warehouse.sql("update martsync.format set version = 999")
    before = project.copy("orders")

    result = project.run("sync").expect(1)

    assert "999" in result.output
    assert project.copy("orders") == before
    assert warehouse.value("select version from martsync.format") == 999


def test_a_warehouse_restored_from_a_backup_catches_up(project, warehouse):
    warehouse.sql("""
        create schema backup;
        create table backup.orders as select * from shop.orders;
        create table backup.tables as select * from martsync.tables""")
    project.sync()
    warehouse.sql("""
        delete from shop.orders; insert into shop.orders select * from backup.orders;
        delete from martsync.tables; insert into martsync.tables select * from backup.tables""")

    assert project.sync()["orders"].changes == CHANGES
    project.assert_exact()
