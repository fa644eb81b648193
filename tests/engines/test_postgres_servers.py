"""`auto` stays exact when the source server restarts, is restored, wraps around or is a standby."""

from contextlib import closing

import psycopg
import pytest

from tests.harness.postgres_database import PASSWORD, PostgresDatabase, add_roles, scratch_server
from tests.harness.project import Project
from tests.harness.shop import CHANGES, change_orders, create_orders
from tests.harness.waiting import wait_until

pytestmark = pytest.mark.warehouses("duckdb")

IDS_PER_PAGE = 32768  # The server can start only at the first id of a page of its commit log.


@pytest.fixture
def server():
    with scratch_server() as server:
        add_roles(server)
        yield server


@pytest.fixture
def second_server():
    """Not yet started, so that it can begin as a copy of the first."""
    with closing(scratch_server()) as server:
        yield server


@pytest.fixture
def shop(server):
    shop = PostgresDatabase.source(server)
    create_orders(shop)
    return shop


@pytest.fixture
def project(folder, shop, warehouse):
    return Project(folder.path, shop, warehouse)


def use_up_ids(shop, count):
    shop.sql(f"""
        do $$ begin
            for n in 1..{count} loop perform pg_current_xact_id(); commit; end loop;
        end $$""")


def test_a_restart_is_followed_by_one_comparison(project, shop, server):
    project.sync()
    server.restart()

    for method in ("compare", "auto"):
        change_orders(shop)
        orders = project.sync()["orders"]

        assert (orders.method, orders.changes) == (method, CHANGES)
        project.assert_exact()


def test_a_restore_that_takes_back_an_update_is_noticed(project, shop, server, second_server):
    second_server.copy_from(server)
    second_server.start()
    shop.sql("update orders set item = 'lost in the restore' where id = 5")
    project.sync()

    server.stop()
    server.copy_from(second_server)
    server.start()
    use_up_ids(shop, 100)

    assert project.sync()["orders"].changes == (0, 1, 0)
    project.assert_exact()


def test_changes_on_both_sides_of_a_wraparound_arrive(project, shop, server):
    # Rows keep an old id when they are frozen, so these look recent again after the wraparound.
    shop.sql("vacuum freeze")
    server.stop()
    next_id = str(2**32 - IDS_PER_PAGE)
    server.run_tool("pg_resetwal", "-x", next_id, "-u", next_id)
    server.start()
    change_orders(shop)
    project.sync()

    shop.sql("update orders set item = 'before the wraparound' where id = 5")
    use_up_ids(shop, IDS_PER_PAGE)
    assert int(shop.value("select pg_current_xact_id()::text")) > 2**32
    shop.sql("update orders set item = 'after it' where id = 6")

    for changes in ((0, 2, 0), (0, 0, 0)):
        orders = project.sync()["orders"]

        assert (orders.method, orders.changes) == ("auto", changes)
        project.assert_exact()


def test_a_standby_is_a_source_like_any_other(project, shop, server, second_server):
    def catch_up():
        # A commit makes the server flush, and so send, all that was written before it.
        written = shop.value("select pg_current_wal_insert_lsn()")
        shop.sql("select pg_logical_emit_message(true, '', '')")
        with psycopg.connect(second_server.url(), autocommit=True) as standby:
            replayed = f"select pg_last_wal_replay_lsn() >= '{written}'"
            wait_until(lambda: standby.execute(replayed).fetchone()[0], "the standby catches up")

    create_orders(shop, 3000, "refunds")
    second_server.copy_from(server, standby=True)
    second_server.start()
    project.configure(url=second_server.url("shop", "reader", PASSWORD))
    project.split_tables()
    catch_up()
    project.sync()

    with shop.connect() as slow, slow.transaction():
        with slow.transaction():
            slow.execute("update orders set item = 'late' where id = 5")
        change_orders(shop)
        catch_up()
        assert project.sync()["orders"].changes == CHANGES
    catch_up()

    orders = project.sync()["orders"]
    assert (orders.method, orders.changes) == ("auto", (0, 1, 0))
    project.assert_exact()


def test_a_source_that_goes_down_mid_read_empties_nothing(project, shop, server):
    create_orders(shop, 5000, "refunds")
    project.split_tables()
    project.sync()
    before = project.copy("refunds")

    with project.sync_paused_at("mid_read", "shop.refunds", "--full", "--allow-deletes") as run:
        server.stop(crash=True)
        run.finish().expect(0, 1)  # The other readers may already have had every part.

    assert project.copy("refunds") == before
    server.start()
    project.sync()
    project.assert_exact()


@pytest.mark.long
def test_a_horizon_too_old_for_32_bit_ids_is_followed_by_one_comparison(
    project, shop, server, warehouse
):
    server.stop()
    server.run_tool("pg_resetwal", "-e", "1")
    server.start()
    project.sync()
    # To use up that many ids takes days, so the last run is moved back instead.
    horizon, rest = warehouse.value("select source_position from martsync.tables").split(" ", 1)
    warehouse.sql(
        f"update martsync.tables set source_position = '{int(horizon) - 2**31 - 9} {rest}'"
    )

    for method in ("compare", "auto"):
        change_orders(shop)
        orders = project.sync()["orders"]

        assert (orders.method, orders.changes) == (method, CHANGES)
        assert ("transactions" in orders.reason) == (method == "compare")
