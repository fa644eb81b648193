"""The project file and the command line: what is accepted, and how a mistake is reported."""

import re

import pytest

from tests.harness.duckdb_database import DuckdbDatabase
from tests.harness.shop import create_orders

pytestmark = pytest.mark.sources("sqlite")

SHOP = "sources:\n  shop: shop.db\n"
ORDERS = SHOP + "tables:\n  shop.orders:\n"


@pytest.fixture(autouse=True)
def shop(source):
    create_orders(source)


def copies(folder, file="warehouse.duckdb"):
    tables = DuckdbDatabase(folder.path / file).tables()
    return [table for table in tables if not table.startswith("martsync.")]


def test_the_smallest_project_fills_the_default_warehouse(folder):
    folder.write(SHOP)

    folder.sync()

    assert copies(folder) == ["shop.orders"]


def test_paths_and_the_env_file_are_found_beside_the_project_file(folder):
    folder.write("sources:\n  shop: sqlite:../${NAME}.db\nwarehouse: dw.duckdb", "etl/nightly.yaml")
    folder.write("# settings\nNAME=shop\n", "etl/.env")

    folder.sync("-c", "etl/nightly.yaml")

    assert copies(folder, "etl/dw.duckdb") == ["shop.orders"]


def test_the_environment_comes_before_the_env_file_and_that_before_the_default(folder):
    folder.write(SHOP + "warehouse: ${A:-default}-${B:-default}-${C:-default}.duckdb")
    folder.write("A=file\nB=file\n", ".env")
    folder.env["A"] = "environment"

    folder.sync()

    assert copies(folder, "environment-file-default.duckdb") == ["shop.orders"]


def test_a_source_that_is_down_does_not_stop_another(folder):
    folder.write(SHOP + "  gone: gone.db\n")

    report = folder.failed_sync()

    assert "gone.db" in report.stdout
    assert report["orders"].rows == 10
    assert copies(folder) == ["shop.orders"]


# The file, the line of its mistake, and words that the message must have.
MISTAKES = {
    "top_key": (SHOP + "warehose: dw.duckdb", 3, ["warehose", "warehouse"]),
    "source_key": ("sources:\n  shop:\n    url: shop.db\n    exclued: [a]", 4, ["exclude"]),
    "table_key": (ORDERS + "    max_delete: 5%", 5, ["max_deletes"]),
    "method": (ORDERS + "    changes: compair", 5, ["compair", "compare"]),
    "share": (ORDERS + "    max_deletes: lots", 5, ["max_deletes"]),
    "share_above_all": (ORDERS + "    max_deletes: 150%", 5, ["max_deletes"]),
    "flag": (ORDERS + "    adopt: perhaps", 5, ["adopt"]),
    "map_for_a_list": (ORDERS + "    key: {id: 1}", 5, ["key"]),
    "repeated_key": (ORDERS + "    changes: auto\n    changes: reload", 6, ["changes"]),
    "source_name": (SHOP + "tables:\n  shpo.orders: {adopt: true}", 4, ["shpo", "shop"]),
    "variable": ("sources:\n  shop: ${SHOP_FILE}", 2, ["SHOP_FILE"]),
    "scheme": ("sources:\n  shop: postgers://127.0.0.1:1/shop", 2, ["postgers"]),
    "not_yaml": ("sources:\n  shop: shop.db: oops\n", 2, []),
    "sqlite_warehouse": (SHOP + "warehouse: sqlite:dw.db", 3, ["warehouse"]),
    "model_name": (SHOP + "models: {one: {sql: select 1}}", 3, ["SCHEMA.NAME"]),
    "model_kind": (SHOP + "models: {m.one: {sql: select 1, track: a}}", 3, ["dimension"]),
    "model_key": (SHOP + "models: {m.one: {kind: fact, sql: select 1}}", 3, ["needs key"]),
    "model_file": (SHOP + "models: {m.one: {file: lost.sql}}", 3, ["lost.sql"]),
    "timezone": (SHOP + "timezone: Berlin", 3, ["Europe/Berlin"]),
    "schedule": (SHOP + "schedules: [{cron: 61 2 * * *}]", 3, ["minute"]),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_stops_the_run_with_its_file_and_line(folder, mistake):
    text, line, words = MISTAKES[mistake]
    folder.write(text)

    result = folder.run("sync").expect(2)

    assert re.search(rf"martsync\.yaml\D+{line}\b", result.stderr)
    assert [word for word in words if word not in result.stderr] == []
    assert result.stdout == ""
    assert copies(folder) == []


# Only the source can show these up.
WRONG_NAMES = {
    "table": (SHOP + "tables:\n  shop.ordres: {changes: compare}", ["ordres", "shop.orders"]),
    "glob": (SHOP + "tables:\n  shop.x*: {changes: compare}", ["shop.x*"]),
    "column": (SHOP + "tables:\n  shop.orders: {key: [ammount]}", ["ammount", "amount"]),
}


@pytest.mark.parametrize("mistake", WRONG_NAMES)
def test_a_name_that_the_source_lacks_is_an_error_with_the_nearest_one(folder, mistake):
    text, words = WRONG_NAMES[mistake]
    folder.write(text)

    output = folder.run("sync").expect(1, 2).output

    assert re.search(r"martsync\.yaml\D+4\b", output)
    assert [word for word in words if word not in output] == []


@pytest.mark.parametrize("text", ["", "sources:", "- a list", "warehouse: dw.duckdb"])
def test_a_project_with_no_source_is_refused(folder, text):
    folder.write(text)

    assert "martsync.yaml" in folder.run("sync").expect(2).stderr


def test_a_missing_project_file_says_how_to_make_one(folder):
    message = folder.run("sync").expect(2).stderr

    assert "martsync.yaml" in message
    assert "martsync init" in message


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        (["snyc"], "snyc"),
        (["sync", "--fast"], "--fast"),
        (["sync", "--format", "xml"], "xml"),
        (["sync", "-c", "other.yaml"], "other.yaml"),
        (["sync", "--from", "notes.txt"], "notes.txt"),
        (["query"], "sql"),
        (["init"], "url"),
    ],
    ids=lambda value: "_".join(value) if isinstance(value, list) else "",
)
def test_wrong_usage_exits_2_and_says_what_is_wrong(folder, arguments, word):
    folder.write(SHOP)

    result = folder.run(*arguments).expect(2)

    assert word in result.stderr.lower()
    assert copies(folder) == []


def test_a_name_on_the_command_line_that_matches_nothing_suggests_the_nearest(folder):
    folder.write(SHOP)

    output = folder.run("sync", "shop.ordres").expect(1, 2).output

    assert "shop.orders" in output
    assert copies(folder) == []
