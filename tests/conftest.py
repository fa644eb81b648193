"""Fixtures. A test runs once for each source and warehouse that it uses, unless marks narrow that:

@pytest.mark.sources("postgres")
@pytest.mark.warehouses("duckdb")
"""

import itertools
import os
import tempfile
from contextlib import closing

import pytest

pytest.register_assert_rewrite("tests.harness", "tests.faults")

from tests.following.feeds import logged_server
from tests.following.mysql_feeds import logged_mysql_server
from tests.harness import mysql_database
from tests.harness.duckdb_database import DuckdbDatabase
from tests.harness.duckdb_source import DuckdbSource
from tests.harness.files_source import FilesSource
from tests.harness.odbc_database import OdbcPostgresDatabase, OdbcSqliteDatabase
from tests.harness.postgres_database import PostgresDatabase, add_roles, scratch_server
from tests.harness.project import Folder, Project
from tests.harness.run import BINARY
from tests.harness.sqlite_database import SqliteDatabase
from tests.harness.sqlserver_database import NO_SERVER, SERVER_URL, SqlServerDatabase

# How each engine's database is made, given a function that gets any fixture.
SOURCES = {
    "postgres": lambda get: PostgresDatabase.source(get("postgres_server")),
    "sqlite": lambda get: SqliteDatabase(get("tmp_path") / "shop.db"),
    "duckdb": lambda get: DuckdbSource(get("tmp_path") / "shop.duckdb"),
    "files": lambda get: FilesSource(get("tmp_path") / "shop"),
    "mysql": lambda get: mysql_database.MysqlDatabase(get("mysql_server")),
    "odbc_postgres": lambda get: OdbcPostgresDatabase.source(get("postgres_server")),
    "odbc_sqlite": lambda get: OdbcSqliteDatabase(get("tmp_path") / "shop.db"),
    "sqlserver": lambda get: SqlServerDatabase(),
}
WAREHOUSES = {
    "duckdb": lambda get: DuckdbDatabase(get("tmp_path") / "warehouse.duckdb"),
    "postgres": lambda get: PostgresDatabase.warehouse(get("postgres_server")),
    "sqlserver": lambda get: SqlServerDatabase(),
}
# Unless a mark names it, an engine here meets only these, and only in tests that name no engine.
PARTNERS = {
    "from_duckdb": ["to_duckdb"],
    "from_files": ["to_duckdb"],
    "from_mysql": ["to_duckdb"],
    "from_odbc_postgres": ["to_duckdb"],
    "from_odbc_sqlite": ["to_duckdb"],
    "from_sqlserver": ["to_duckdb", "to_sqlserver"],
    "to_sqlserver": ["from_postgres", "from_sqlserver"],
}
# Engines that this machine lacks. Tests that name one are reported as skipped.
MISSING = {} if SERVER_URL else {"sqlserver": NO_SERVER}


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests that take minutes")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("long") and not config.getoption("long"):
            item.add_marker(pytest.mark.skip(reason="it takes long: ./dev test --long runs it"))


def pytest_configure():
    """Servers and test folders go in memory where there is room, unless TMPDIR says otherwise."""
    memory = "/dev/shm"
    if "TMPDIR" not in os.environ and os.access(memory, os.W_OK):
        status = os.statvfs(memory)
        if status.f_bavail * status.f_frsize >= 4 << 30 and not status.f_flag & os.ST_NOEXEC:
            tempfile.tempdir = memory


def pytest_generate_tests(metafunc):
    sides = {}
    named = set()
    for fixture, engines, prefix in (("source", SOURCES, "from"), ("warehouse", WAREHOUSES, "to")):
        if fixture in metafunc.fixturenames:
            mark = metafunc.definition.get_closest_marker(f"{fixture}s")
            names = mark.args if mark else [name for name in engines if name not in MISSING]
            sides[fixture] = [(f"{prefix}_{name}", name) for name in names]
            named |= {id_ for id_, _ in sides[fixture]} if mark else set()
    cases = []
    for pair in itertools.product(*sides.values()) if sides else ():
        ids, names = zip(*pair, strict=True)
        limited = (PARTNERS.keys() & set(ids)) - named
        if all(set(ids) - {id_} <= set(PARTNERS[id_]) - named for id_ in limited):
            skips = [pytest.mark.skip(reason=MISSING[name]) for name in names if name in MISSING]
            cases.append(pytest.param(*names, id="-".join(ids), marks=skips))
    if sides:
        metafunc.parametrize(list(sides), cases, indirect=True)


@pytest.fixture(scope="session")
def postgres_server():
    with scratch_server() as server:
        add_roles(server)
        yield server


@pytest.fixture(scope="session")
def mysql_server():
    with mysql_database.scratch_server() as server:
        yield server


@pytest.fixture(scope="session")
def logging_server():
    """For sources alone, so that a test can restart it under a warehouse that stays up."""
    with logged_server() as server:
        yield server


@pytest.fixture(scope="session")
def mysql_logging_server():
    with logged_mysql_server() as server:
        yield server


@pytest.fixture
def source(request):
    with closing(SOURCES[request.param](request.getfixturevalue)) as database:
        for start, reason in database.quirks:
            if start == request.path.name or request.node.name.startswith(start):
                pytest.skip(reason)
        yield database


@pytest.fixture
def warehouse(request):
    with closing(WAREHOUSES[request.param](request.getfixturevalue)) as database:
        yield database


@pytest.fixture(scope="session")
def binary():
    if not BINARY.exists():
        pytest.fail(f"{BINARY} does not exist; ./dev build makes it", pytrace=False)
    return BINARY


@pytest.fixture
def folder(binary, tmp_path):
    """An empty folder to run martsync in."""
    return Folder(tmp_path)


@pytest.fixture
def project(binary, tmp_path, source, warehouse):
    """A project that copies every table of `source`, which it calls shop, to `warehouse`."""
    return (source.project_class or Project)(tmp_path, source, warehouse)
