"""A story for each way and warehouse, and the count of what struck."""

import random
from collections import Counter
from contextlib import ExitStack, closing

import pytest

from tests.faults.backups import postgres_warehouse
from tests.faults.books import Books
from tests.faults.story import Story
from tests.faults.ways import Pushed, Synced
from tests.following.feeds import PostgresLog, SqliteTriggers
from tests.following.mysql_feeds import MysqlLog, MysqlTriggers
from tests.harness.duckdb_database import DuckdbDatabase
from tests.harness.sqlserver_database import NO_SERVER, SERVER_URL, SqlServerDatabase


@pytest.fixture
def story(request, binary, tmp_path, record_property):
    """Its parameter is the way, such as `mysql_log` or `push`, the warehouse and a seed."""
    get = request.getfixturevalue
    way, target, _ = request.param
    engine, _, method = way.partition("_")
    feeds = {
        "postgres": lambda: PostgresLog(get("logging_server")),
        "mysql": lambda: (MysqlLog if method == "log" else MysqlTriggers)(
            get("mysql_logging_server")
        ),
        "sqlite": lambda: SqliteTriggers(tmp_path / "shop.db"),
    }
    warehouses = {
        "duckdb": lambda: closing(DuckdbDatabase(tmp_path / "disk/warehouse.duckdb")),
        "postgres": lambda: postgres_warehouse(get("postgres_server")),
        "sqlserver": lambda: closing(SqlServerDatabase()) if SERVER_URL else pytest.skip(NO_SERVER),
    }
    books = Books(random.Random(f"books {request.param}"))
    with ExitStack() as stack:
        warehouse = stack.enter_context(warehouses[target]())
        if way == "push":
            route = Pushed(books)
        else:
            route = Synced(books, stack.enter_context(closing(feeds[engine]())).database, method)
        made = Story(tmp_path, route, warehouse, random.Random(f"faults {request.param}"))
        yield made
        record_property("struck", dict(made.tally))


def pytest_terminal_summary(terminalreporter):
    tally = Counter()
    for reports in terminalreporter.stats.values():
        for report in reports:
            if getattr(report, "when", None) == "teardown":
                tally.update(dict(report.user_properties).get("struck", {}))
    if tally:
        kills = sum(count for name, count in tally.items() if name.startswith("kills"))
        terminalreporter.section(f"{kills:,} kills hit a running martsync")
        for name, count in sorted(tally.items()):
            terminalreporter.line(f"{count:6,} {name}")
