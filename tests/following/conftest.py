"""Fixtures for tables that follow a feed. A test runs once for each of FEEDS, unless marked:

    @pytest.mark.feeds("postgres_log")

A new feed subclasses Feed of feeds.py, and is listed here.
"""

from contextlib import closing

import pytest

from tests.following.feeds import (
    FollowingProject,
    PostgresLog,
    PostgresTriggers,
    SqliteTriggers,
)
from tests.following.mysql_feeds import MysqlLog, MysqlTriggers
from tests.following.sqlserver_feeds import SqlServerTriggers
from tests.harness.sqlserver_database import NO_SERVER, SERVER_URL

# How each is made, given a function that gets any fixture.
FEEDS = {
    "postgres_log": lambda get: PostgresLog(get("logging_server")),
    "postgres_trigger": lambda get: PostgresTriggers(get("logging_server")),
    "sqlite_trigger": lambda get: SqliteTriggers(get("tmp_path") / "shop.db"),
    "mysql_log": lambda get: MysqlLog(get("mysql_logging_server")),
    "mysql_trigger": lambda get: MysqlTriggers(get("mysql_logging_server")),
    "sqlserver_trigger": lambda get: SqlServerTriggers() if SERVER_URL else pytest.skip(NO_SERVER),
}


def pytest_generate_tests(metafunc):
    if "feed" in metafunc.fixturenames:
        mark = metafunc.definition.get_closest_marker("feeds")
        usual = [name for name in FEEDS if SERVER_URL or not name.startswith("sqlserver")]
        metafunc.parametrize("feed", mark.args if mark else usual, indirect=True)


@pytest.fixture
def feed(request):
    with closing(FEEDS[request.param](request.getfixturevalue)) as made:
        yield made


@pytest.fixture
def shop(feed):
    """The source database."""
    return feed.database


@pytest.fixture
def project(binary, tmp_path, feed, warehouse):
    """A project in which every table of `shop` follows the feed."""
    return FollowingProject(tmp_path, feed, warehouse)


def pytest_collection_modifyitems(config, items):
    """Past the feed the path is the same, so one feed meets every warehouse and the rest DuckDB."""

    def is_left_out(item):
        chosen = getattr(getattr(item, "callspec", None), "params", {})
        return (
            chosen.get("feed", "postgres_log") != "postgres_log"
            and chosen.get("warehouse", "duckdb") != "duckdb"
            and not item.get_closest_marker("warehouses")
        )

    config.hook.pytest_deselected(items=list(filter(is_left_out, items)))
    items[:] = [item for item in items if not is_left_out(item)]
