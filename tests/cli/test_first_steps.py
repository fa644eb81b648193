"""What a new user meets: help, the demo, init, and what a first sync prints."""

import re
import shlex
from contextlib import closing

import pytest

from tests.harness.duckdb_database import DuckdbDatabase
from tests.harness.judge import differences
from tests.harness.postgres_database import PASSWORD
from tests.harness.shop import change_orders, create_orders
from tests.harness.sqlite_database import SqliteDatabase

pytestmark = [pytest.mark.sources("sqlite"), pytest.mark.warehouses("duckdb")]

COMMANDS = ["demo", "init", "check", "plan", "sync", "query", "status"]


def test_help_lists_every_command_and_each_has_its_own(folder):
    overview = folder.run("--help").expect(0).stdout

    for command in COMMANDS:
        assert re.search(rf"^\s+{command}\s+\w", overview, re.MULTILINE)
        assert f"martsync {command}" in folder.run(command, "--help").expect(0).stdout


def test_the_demo_leaves_a_project_whose_warehouse_equals_its_shop(folder):
    printed = folder.run("demo", "tour").expect(0).stdout

    tour = folder.path / "tour"
    [shop] = [path for path in tour.iterdir() if path.suffix in (".db", ".sqlite", ".sqlite3")]
    [warehouse] = tour.glob("*.duckdb")
    report = folder.sync("-c", "tour/martsync.yaml")
    assert {table.status for table in report.tables.values()} == {"unchanged"}
    for name, table in report.tables.items():
        assert name in printed
        schema, source_table = name.split(".", 1)
        assert schema == "mart" or not differences(
            SqliteDatabase(shop), source_table, DuckdbDatabase(warehouse), table.target
        )
    cents = SqliteDatabase(shop).value(
        "select sum(quantity * price_cents) from order_lines join products on id = product_id"
    )
    assert (
        DuckdbDatabase(warehouse).value("select sum(revenue) * 100 from mart.sales_by_city")
        == cents
    )
    assert printed.count("Wellington") == 1


def test_the_demo_does_not_overwrite_a_project(folder):
    folder.write("# mine\n", "tour/martsync.yaml")

    folder.run("demo", "tour").expect(1, 2)

    assert (folder.path / "tour/martsync.yaml").read_text() == "# mine\n"


def test_init_writes_a_project_that_syncs_and_is_not_overwritten(folder, source, warehouse):
    create_orders(source)

    folder.run("init", "shop.db").expect(0)

    written = (folder.path / "martsync.yaml").read_text()
    assert "#" in written
    folder.sync()
    assert warehouse.contents("shop.orders") == source.contents("orders")
    folder.run("init", "shop.db", "--to", "other.duckdb").expect(1, 2)
    assert (folder.path / "martsync.yaml").read_text() == written


@pytest.mark.sources("postgres")
@pytest.mark.warehouses("postgres")
def test_init_puts_variables_in_place_of_passwords(folder, source, warehouse):
    create_orders(source)

    folder.run("init", source.url, "--to", warehouse.url).expect(0)

    written = (folder.path / "martsync.yaml").read_text()
    assert PASSWORD not in written
    folder.env |= dict.fromkeys(re.findall(r":\$\{(\w+)\}@", written), PASSWORD)
    folder.sync()
    assert warehouse.contents("shop.orders") == source.contents("orders")


@pytest.mark.parametrize("file", ["warehouse.duckdb", "shop.duckdb"])
def test_the_query_that_a_first_sync_suggests_works_here_and_in_duckdb(folder, source, file):
    create_orders(source)

    shown = folder.run_on_terminal("sync", "--from", "shop.db", "--to", file).expect(0).stdout

    arguments = shlex.split(re.search(r"martsync (query .*)", shown)[1])
    assert "item 1" in folder.run(*arguments).expect(0).stdout
    [sql] = [argument for argument in arguments if "orders" in argument]
    with closing(DuckdbDatabase(folder.path / file).connect()) as client:
        assert (1, "item 1", 1) in client.execute(sql).fetchall()


def test_a_file_named_like_its_source_can_be_synced_again(folder, source):
    create_orders(source)
    folder.sync("--from", "shop.db", "--to", "shop.duckdb")
    change_orders(source)

    assert folder.sync("--from", "shop.db", "--to", "shop.duckdb")["orders"].rows == 12


def test_a_terminal_gets_a_table_of_what_changed(project, source):
    create_orders(source)
    project.sync()
    change_orders(source)

    shown = project.run_on_terminal("sync").expect(0).stdout

    assert re.search(r"inserted\W+updated\W+deleted.*seconds", shown, re.IGNORECASE)
    assert re.search(r"shop\.orders\D+3\D+2\D+1\D", shown)


@pytest.mark.parametrize("command", ["plan", "sync", "status"])
def test_a_pipe_gets_plain_lines(project, source, command):
    create_orders(source)
    project.sync()
    change_orders(source)

    result = project.run(command).expect(0)

    assert "shop.orders" in result.stdout
    assert not re.search(r"[\x1b\r]", result.output)
