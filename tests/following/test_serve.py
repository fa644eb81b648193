"""`serve` follows without end, and without help."""

import os
import random
import signal
import subprocess
from contextlib import contextmanager

import duckdb
import psycopg
import pytest

from tests.following.stories import one_warehouse
from tests.harness.postgres_database import PostgresDatabase
from tests.harness.proxy import Proxy
from tests.harness.serve import LISTEN, Serve
from tests.harness.shop import add_orders, change_orders, create_orders
from tests.harness.waiting import wait_until

ROUNDS = int(os.environ.get("MARTSYNC_TEST_SEEDS", "1"))

on_a_server = pytest.mark.warehouses("postgres")
log_only = pytest.mark.feeds("postgres_log")


@pytest.fixture(autouse=True)
def listening(project):
    project.settings["serve"] = LISTEN
    project.configure()


def wait_for_copy(project, table="orders"):
    def is_equal():
        return f"shop.{table}" in project.copies() and project.copy(table) == wanted

    wanted = project.source.contents(table)
    wait_until(is_equal, f"{table} is copied")


@on_a_server
@pytest.mark.feeds("postgres_log", "sqlite_trigger")
def test_changes_and_new_columns_are_followed(project, shop):
    create_orders(shop)

    with Serve(project) as serve:
        for _ in range(4):
            wait_for_copy(project)
            change_orders(shop)
        wait_for_copy(project)
        assert project.logged("heal") == []

        shop.sql("alter table orders add column rating integer not null default 5")
        shop.sql("update orders set rating = 1 where id = 9")
        wait_for_copy(project)
        shop.sql("update orders set rating = rating + 1")
        wait_for_copy(project)

        # Once it is idle, other commands get their turn.
        project.report("verify")
        serve.stop()


@one_warehouse
@log_only
def test_a_file_is_let_go_when_idle_and_taken_again(project, shop, warehouse):
    create_orders(shop)
    project.sync()

    def rows_in_the_file():
        try:
            return warehouse.value("select count(*) from shop.orders")
        except duckdb.IOException:
            return None

    with Serve(project) as serve:
        for count in (11, 12):
            add_orders(shop, [count])
            wait_until(lambda n=count: rows_in_the_file() == n, "the file is free, and has the row")
        serve.stop()
    assert project.logged("heal") == []


@on_a_server
@log_only
def test_only_a_failing_table_falls_behind_and_it_says_so(project, shop, warehouse):
    create_orders(shop)
    create_orders(shop, table="refunds")
    project.sync()
    warehouse.sql("alter table shop.refunds add constraint small check (amount < 500)")

    def state():
        return project.report("status", status=0)["refunds"].state

    with Serve(project) as serve:
        shop.sql("update refunds set amount = 900 where id = 5; update orders set amount = 900")
        wait_until(lambda: state() == "failed", "status says so")
        change_orders(shop)
        wait_for_copy(project)

        warehouse.sql("alter table shop.refunds drop constraint small")
        wait_for_copy(project, "refunds")
        assert state() == "ok"
        serve.stop()


@on_a_server
@log_only
@pytest.mark.parametrize("fault", ["cut", "stall"])
def test_a_network_that_fails_is_survived(project, feed, shop, fault):
    create_orders(shop)
    with Proxy(feed.server.port) as proxy:
        url = shop.url.replace(f":{feed.server.port}/", f":{proxy.port}/")
        project.configure(url=url, timeout="1s")

        with Serve(project) as serve:
            wait_for_copy(project)
            proxy.fail(fault, at=b"in the cut")
            shop.sql("update orders set item = 'in the cut' where id = 5")
            wait_for_copy(project)
            serve.stop()

        assert proxy.faults == 1
    assert project.logged("heal") == []


@on_a_server
@log_only
def test_a_long_backlog_comes_in_batches_that_each_balance(project, shop, warehouse):
    shop.sql("create table accounts (id integer primary key, balance integer)")
    shop.insert("accounts", ((id_, 0) for id_ in range(1000)))
    project.configure(
        {"shop.accounts": {"after": "insert into sums select sum(balance) from shop.accounts"}}
    )
    warehouse.sql("create table sums (total bigint)")
    project.split_tables()
    project.sync()

    for _ in range(5):
        shop.sql("update accounts set balance = balance + case when id < 500 then 1 else -1 end")

    assert project.sync()["accounts"].method == "log"
    assert warehouse.rows("select count(*) > 3, max(abs(total)) from sums") == [(True, 0)]
    project.assert_exact()


@log_only
def test_a_backlog_of_keys_that_come_and_go_needs_no_look_at_the_copy(project, shop):
    create_orders(shop, 1000)
    project.env["MARTSYNC_PART_BYTES"] = "150000"
    project.sync()

    for turn in range(1, 5):
        add_orders(shop, range(turn * 10_000, turn * 10_000 + 1000))
        shop.sql(f"""
            delete from orders where id % 7 = {turn};
            update orders set id = id + 5000 where id % 11 = {turn} and id % 10000 < 5000;
            update orders set amount = amount + 1 where id % 3 = 0;
            insert into orders values ({turn}, 'back', 0)""")

    report = project.sync()["orders"]
    assert (report.method, report.told("heal")) == ("log", [])
    project.assert_exact()


@on_a_server
@log_only
def test_batches_leave_the_warehouses_catalog_alone(project, shop, warehouse):
    create_orders(shop)

    def next_oid():
        warehouse.sql("drop table if exists probe; create table probe ()")
        return warehouse.value("select 'probe'::regclass::oid::bigint")

    with Serve(project) as serve:
        oids = []
        for _ in range(12):
            wait_for_copy(project)
            change_orders(shop)
            oids.append(next_oid())
        serve.stop()

    # The probe takes three each time, and each batch's scratch tables would take over twenty.
    assert oids[-1] - oids[3] < 8 * 10


@on_a_server
@log_only
def test_models_commit_with_their_rows(project, shop, warehouse):
    create_orders(shop)
    total = {"sql": "select amount % 2 as odd, sum(amount) as amount from shop.orders group by 1"}
    project.settings["models"] = {"mart.totals": {**total, "key": ["odd"]}}
    project.configure()
    gap = "select (select sum(amount) from shop.orders) - (select sum(amount) from mart.totals)"

    with Serve(project) as serve:
        wait_until(lambda: "mart.totals" in project.copies(), "the model is built")
        for _ in range(4):
            change_orders(shop)
            wait_for_copy(project)
            assert warehouse.value(gap) == 0
        serve.stop()

    project.report("verify")


BOOKS = """
    select (select sum(abalance) from shop.pgbench_accounts),
        (select sum(tbalance) from shop.pgbench_tellers),
        (select sum(bbalance) from shop.pgbench_branches),
        (select coalesce(sum(delta), 0) from shop.pgbench_history),
        (select count(*) from shop.pgbench_history)"""


@contextmanager
def transfers(server, url):
    """pgbench's own workload, at a pace that leaves the cores to martsync."""
    command = [server.bin_dir / "pgbench", "--no-vacuum", "-c2", "-R200", "-T600", url]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as pgbench:
        try:
            yield
        finally:
            pgbench.kill()


@pytest.mark.feeds("postgres_log", "postgres_trigger")
def test_the_books_balance_at_every_read_through_kills_and_restarts(project, feed, shop, warehouse):
    chance = random.Random(6)
    subprocess.run(
        [feed.server.bin_dir / "pgbench", "-iq", shop.url], check=True, capture_output=True
    )
    project.sync()
    on_server = isinstance(warehouse, PostgresDatabase)

    def transfers_seen(serve):
        try:
            [row] = warehouse.rows(BOOKS) if on_server else serve.query(BOOKS)[1:2]
        except psycopg.OperationalError:
            return 0
        *totals, count = map(int, row)
        assert len(set(totals)) == 1, totals
        return count

    def watch(serve):
        goal = shop.value("select count(*) from pgbench_history") + chance.randint(30, 90)
        wait_until(lambda: transfers_seen(serve) >= goal, "more transfers are copied")

    def crash(server):
        server.stop(crash=True)
        server.start()

    faults = [feed.server.restart, lambda: crash(feed.server)]
    faults += [warehouse.server.restart] if on_server else []
    for fault in faults * ROUNDS:
        with Serve(project) as serve:
            with transfers(feed.server, shop.url):
                watch(serve)
                fault()
            with transfers(feed.server, shop.url):
                watch(serve)
                serve.run.send(signal.SIGKILL)

    project.sync()
    project.report("verify")
    assert feed.method == "trigger" or project.logged("heal") == []
