"""Atomic and once, when a commit spans machines and several runs share them."""

from contextlib import ExitStack, closing

import psycopg
import pytest

from tests.following.feeds import FollowingProject, PostgresLog, logged_server
from tests.harness.citus_database import CitusDatabase, cluster_nodes
from tests.harness.project import Project
from tests.harness.proxy import Proxy
from tests.harness.run import KILLED
from tests.harness.shop import CHANGES, change_orders, create_orders
from tests.harness.waiting import wait_until

TABLES = {"shop.orders": {"distribute_by": "id"}, "shop.refunds": {"distribute_by": "all"}}


@pytest.fixture
def two_tables(project, shop):
    for table in ("orders", "refunds"):
        create_orders(shop, 200, table)
    project.configure(TABLES, retry={"attempts": 1})


def change_both(shop):
    for table in ("orders", "refunds"):
        change_orders(shop, table)


@pytest.mark.usefixtures("two_tables")
def test_a_kill_anywhere_loses_and_doubles_nothing(project, shop):
    for failpoint in ("after_stage", "before_commit"):
        project.run("sync", failpoint=f"{failpoint}:kill").expect(KILLED)
    project.sync()
    before = shop.contents("orders")
    change_both(shop)
    for failpoint in ("after_stage", "mid_apply", "mid_apply@2", "before_commit"):
        project.run("sync", failpoint=f"{failpoint}:kill").expect(KILLED)
        assert [project.copy("orders"), project.copy("refunds")] == [before, before], failpoint
    project.run("sync", failpoint="after_commit:kill").expect(KILLED)
    project.assert_exact()

    report = project.sync()

    assert {table.changes for table in report.tables.values()} == {(0, 0, 0)}
    assert project.copies() == ["shop.orders", "shop.refunds"]


@pytest.mark.usefixtures("two_tables")
@pytest.mark.parametrize(("first", "second"), [("orders", "refunds"), ("refunds", "orders")])
def test_a_commit_waits_for_a_reader_and_never_ends_it(project, shop, citus, first, second):
    project.sync()
    change_both(shop)
    waiting = "select count(*) from pg_locks where not granted and mode = 'AccessExclusiveLock'"
    with closing(citus.connect()) as reader:
        reader.execute(f"begin; select from shop.{first}")
        project.env["MARTSYNC_LOCK_WAIT"] = "1"
        assert "has not ended" in project.failed_sync().output
        del project.env["MARTSYNC_LOCK_WAIT"]
        with project.start("sync") as run:
            wait_until(lambda: citus.value(waiting) > 0, "the commit waits")
            assert reader.execute(f"select count(*) from shop.{second}").fetchall() == [(200,)]
            reader.execute("commit")
            run.finish().expect(0)
    project.assert_exact()


@pytest.fixture
def far_worker(binary, tmp_path, shop):
    """A proxy before one worker, and a project whose changes are yet to be synced."""
    host, port = cluster_nodes()[1][-1]
    if host not in ("127.0.0.1", "localhost"):
        pytest.skip("the proxy relays only to a worker on this machine")
    with Proxy(port) as proxy, closing(CitusDatabase(("127.0.0.1", proxy.port))) as citus:
        project = Project(tmp_path, shop, citus)
        create_orders(shop, 200)
        project.configure({"shop.orders": {"distribute_by": "id"}}, retry={"attempts": 1})
        project.sync()
        shop.sql("update orders set amount = amount + 1")
        yield proxy, project


def test_no_reader_gets_in_between_the_commits_of_two_workers(far_worker):
    proxy, project = far_worker
    with project.sync_paused_at("before_commit"):
        proxy.fail("stall", at=b"COMMIT PREPARED")
        (project.path / "paused").unlink()
        wait_until(lambda: proxy.faults > 0, "one worker's commit is held up")

        with pytest.raises(psycopg.errors.LockNotAvailable):
            project.warehouse.sql("set lock_timeout = 200; select sum(amount) from shop.orders")


@pytest.mark.parametrize("failpoint", ["after_snapshot", "before_commit"])
def test_nothing_is_built_on_a_commit_that_a_worker_has_missed(far_worker, failpoint):
    proxy, project = far_worker
    project.env["MARTSYNC_LOCK_WAIT"] = "1"
    with project.sync_paused_at(failpoint) as run:
        proxy.fail("cut", at=b"COMMIT PREPARED")
        assert "yet to finish" in run.finish().expect(1).output
    project.source.sql("update orders set amount = amount - 1 where id % 2 = 0")
    assert "yet to finish" in project.failed_sync().output

    project.warehouse.as_superuser("select recover_prepared_transactions()")
    project.sync()

    project.assert_exact()


def test_runs_with_tables_of_their_own_work_side_by_side(mart, project, shop):
    names = ["orders", "refunds", "quotes"]
    for name in names:
        create_orders(shop, 200, name)
    sql = "select id, o.amount + r.amount as net from shop.orders o join shop.refunds r using (id)"
    mart.define(
        {"shop.*": {"distribute_by": "id"}}, net={"sql": sql, "key": ["id"], "distribute_by": "id"}
    )

    def sync_all_at_once(suffix):
        """No run goes on until all of them have staged their rows."""
        marks = [project.path / name for name in names]
        with ExitStack() as stack:
            runs = [
                stack.enter_context(
                    project.start(
                        "sync", f"shop.{mark.name}{suffix}", failpoint=f"after_stage:pause={mark}"
                    )
                )
                for mark in marks
            ]
            wait_until(
                lambda: (
                    all(mark.exists() for mark in marks) or any(run.has_ended() for run in runs)
                ),
                "every run has staged",
            )
            for mark in marks:
                mark.unlink(missing_ok=True)
            for run in runs:
                run.finish().expect(0)
        project.assert_exact()

    sync_all_at_once("")
    mart.sync()
    for name in names:
        change_orders(shop, name)
    sync_all_at_once("+")

    mart.assert_equal_to_sql("net")
    assert project.copies() == ["mart.net", *sorted(f"shop.{name}" for name in names)]


def test_a_sharded_table_follows_the_log(binary, tmp_path, citus):
    with logged_server() as server, closing(PostgresLog(server)) as feed:
        project = FollowingProject(tmp_path, feed, citus)
        create_orders(feed.database, 200)
        project.configure({"shop.orders": {"distribute_by": "id"}})
        project.sync()
        change_orders(feed.database)

        report = project.sync()["orders"]

        assert (report.method, report.changes) == ("log", CHANGES)
        project.settings["serve"] = {"listen": "127.0.0.1:0"}
        project.configure({"shop.orders": {"distribute_by": "id"}})
        with project.start("serve"):
            for _ in range(3):
                change_orders(feed.database)
                rows = feed.database.contents("orders")
                wait_until(lambda rows=rows: project.copy("orders") == rows, "the copy follows")
