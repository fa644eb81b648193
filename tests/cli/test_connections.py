"""A server that cannot be reached gives one clear message, and no password is ever shown or kept.

Every run in the suite is also checked for the right password, by the harness.
"""

import pytest

from tests.harness.postgres_database import PASSWORD
from tests.harness.server import free_port
from tests.harness.shop import CHANGES, change_orders, create_orders

pytestmark = [pytest.mark.sources("postgres"), pytest.mark.warehouses("postgres")]

WRONG_PASSWORD = "not-the-right-one"


def break_url(database, fault):
    """Spoils the database's URL, and returns a word that the message must have."""
    port = f":{database.server.port}/"
    closed = free_port()
    old, new, word = {
        "wrong_password": (PASSWORD, WRONG_PASSWORD, "password"),
        "closed_port": (port, f":{closed}/", str(closed)),
        "missing_host": ("127.0.0.1", "db.invalid", "db.invalid"),
        "missing_database": (port + database.name, port + "nowhere", "nowhere"),
    }[fault]
    database.url = database.url.replace(old, new)
    return word


@pytest.mark.parametrize("side", ["source", "warehouse"])
@pytest.mark.parametrize(
    "fault", ["wrong_password", "closed_port", "missing_host", "missing_database"]
)
def test_a_failed_connection_is_said_once_and_loses_nothing(project, source, side, fault):
    for table in ("orders", "refunds", "returns"):
        create_orders(source, 10, table)
    project.sync()
    change_orders(source)
    database = getattr(project, side)
    good_url = database.url
    word = break_url(database, fault)
    project.configure()

    output = project.run("sync", "--allow-deletes").expect(1).output
    check = project.report("check", status=1)

    assert 1 <= sum(word in line for line in output.splitlines()) <= 2, output
    [failed] = [it for it in check.json["checks"] if not it["ok"]]
    assert word in failed["message"]
    assert failed["hint"]
    assert WRONG_PASSWORD not in output + check.output
    database.url = good_url
    project.configure()
    assert project.sync()["orders"].changes == CHANGES


@pytest.mark.warehouses("duckdb")
@pytest.mark.parametrize(
    "url",
    [
        "postgres://reader:{password}%zz@127.0.0.1:{port}/shop",
        "postgres://reader:{password}@127.0.0.1:{port}/shop?no_such_option=1",
        "postgres://reader:{password}@[::1:{port}/shop",
        "postgres://127.0.0.1:{port}/nowhere?user=reader&password={password}",
        "postgers://reader:{password}@127.0.0.1:{port}/shop",
    ],
    ids=["bad_escape", "bad_option", "bad_host", "as_a_parameter", "bad_scheme"],
)
def test_a_mistyped_url_is_not_echoed_with_its_password(project, source, url):
    project.configure(url=url.format(password=PASSWORD, port=source.server.port))

    for command in ("sync", "check", "status"):
        assert PASSWORD not in project.run(command).output
    project.run("sync").expect(1, 2)


@pytest.mark.warehouses("duckdb")
def test_no_password_is_kept_in_the_warehouse_even_after_a_failure(project, source, warehouse):
    create_orders(source)
    project.sync()
    break_url(source, "closed_port")
    project.configure()
    project.failed_sync()

    state = [warehouse.contents(table) for table in warehouse.tables()]

    assert PASSWORD not in repr(state)
    assert PASSWORD.encode() not in warehouse.path.read_bytes()
