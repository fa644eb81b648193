"""Every test here syncs from PostgreSQL into Citus, and is skipped where there is no cluster."""

from contextlib import closing

import pytest

from tests.harness.citus_database import CLUSTER_URL, NO_CLUSTER, CitusDatabase
from tests.harness.mart import Mart
from tests.harness.postgres_database import PostgresDatabase
from tests.harness.project import Project


@pytest.fixture(scope="session")
def cluster():
    if not CLUSTER_URL:
        pytest.skip(NO_CLUSTER)
    with closing(CitusDatabase()) as database:
        yield database


@pytest.fixture
def citus(cluster):
    """The warehouse."""
    yield cluster
    cluster.empty()


@pytest.fixture
def shop(cluster, postgres_server):
    """The source."""
    with closing(PostgresDatabase.source(postgres_server)) as database:
        yield database


@pytest.fixture
def project(binary, tmp_path, citus, shop):
    return Project(tmp_path, shop, citus)


@pytest.fixture
def mart(project):
    return Mart(project)
