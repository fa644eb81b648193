"""Here a project copies a folder that the test fills to DuckDB."""

import pytest

from tests.harness.duckdb_database import DuckdbDatabase
from tests.harness.exports import Exports
from tests.harness.project import Project


@pytest.fixture
def exports(tmp_path):
    return Exports(tmp_path / "exports")


@pytest.fixture
def project(binary, tmp_path, exports):
    return Project(tmp_path, exports, DuckdbDatabase(tmp_path / "warehouse.duckdb"))
