"""A network that cuts or goes silent costs a retry at most, and never a row."""

import pytest

from tests.harness.postgres_database import PASSWORD
from tests.harness.proxy import Proxy
from tests.harness.shop import CHANGES, change_orders, create_orders

pytestmark = pytest.mark.sources("postgres")

RETRY = {"attempts": 3, "wait": "10ms"}


@pytest.fixture
def proxy(project, source):
    create_orders(source, 20_000)
    create_orders(source, 10, "refunds")
    project.split_tables()
    with Proxy(source.server.port) as proxy:
        yield proxy


def route(database, proxy):
    # The proxy must be able to read what passes.
    database.url = database.url.replace(f":{database.server.port}/", f":{proxy.port}/")
    database.url += "?sslmode=disable"


@pytest.mark.parametrize("fault", ["cut", "stall"])
def test_a_read_that_fails_half_way_is_tried_again(project, source, proxy, fault):
    route(source, proxy)
    project.configure(retry=RETRY, timeout="500ms")

    proxy.fail(fault, at=b"item 15000")
    report = project.sync()
    assert (proxy.faults, report["orders"].rows, report["refunds"].inserted) == (1, 20_000, 10)
    assert "trying again" in report.stderr
    project.assert_exact()

    before = project.copy("orders"), project.copy("refunds")
    change_orders(source)
    change_orders(source, "refunds")
    proxy.fail(fault, at=b"item 20002", times=99)
    project.failed_sync()
    assert proxy.faults == RETRY["attempts"]
    assert (project.copy("orders"), project.copy("refunds")) == before
    assert project.report("status")["orders"].state == "failed"

    proxy.fail(fault, at=b"item 20002")
    assert project.sync()["orders"].changes == CHANGES
    assert project.copies() == ["shop.orders", "shop.refunds"]
    project.assert_exact()


@pytest.mark.warehouses("duckdb")
def test_a_server_that_never_answers_ends_the_run(project, source, proxy):
    route(source, proxy)
    project.configure(retry={"attempts": 2, "wait": "10ms"}, timeout="300ms")
    proxy.fail("stall", at=b"", times=99)

    assert str(proxy.port) in project.failed_sync().output

    assert proxy.connections == 2


@pytest.mark.warehouses("duckdb")
def test_a_wrong_password_is_tried_once(project, source, proxy):
    route(source, proxy)
    project.configure(url=source.url.replace(PASSWORD, "not-it"), retry={"wait": "1h"})

    assert "password" in project.failed_sync().output

    assert proxy.connections == 1


@pytest.mark.warehouses("postgres")
def test_both_servers_give_up_a_silent_machine_within_two_minutes(project):
    """These settings show what the server's own socket has."""
    patience = """
        select current_setting('tcp_keepalives_idle')::int
            + current_setting('tcp_keepalives_interval')::int
            * current_setting('tcp_keepalives_count')::int as seconds"""
    project.configure({"shop.patience": {"sql": patience}})
    project.sync()

    assert project.copy("patience") == [(90,)]
    assert project.run("query", patience, "--format", "csv").stdout.split() == ["seconds", "90"]


@pytest.mark.parametrize("cap", [1, 3])
def test_connections_is_a_hard_cap(project, source, proxy, cap):
    route(source, proxy)
    project.configure(connections=cap, retry=RETRY)
    proxy.fail("cut", at=b"item 15000")
    project.sync()
    change_orders(source)

    for command in (["check"], ["sync"], ["verify"], ["sync", "--full"]):
        project.report(*command)

    # Before version 14, one table is read by one connection.
    assert proxy.most_at_once == (cap if source.server.version >= 14 else 1)
    project.assert_exact()


@pytest.mark.warehouses("postgres")
@pytest.mark.parametrize(
    "at",
    [b"item 20002", b'insert into "shop"."orders"', b"COMMIT"],
    ids=["staging", "applying", "reply_to_commit"],
)
def test_a_warehouse_that_is_lost_is_found_again(project, source, warehouse, proxy, at):
    route(warehouse, proxy)
    project.configure({"shop.orders": {"history": True}}, retry=RETRY)
    project.sync()
    change_orders(source)
    proxy.fail("cut", at=at)

    project.sync()

    assert proxy.faults == 1
    assert project.copies() == ["shop.orders", "shop.orders__history", "shop.refunds"]
    assert warehouse.value("select count(*) from shop.orders__history") == 20_005
    project.assert_exact()
