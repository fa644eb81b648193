"""What users install, made from the build that holds the binary under test."""

import pytest

from tests.harness.run import BINARY


@pytest.fixture(scope="session")
def build(binary):
    if not (BINARY.parent / "cmake_install.cmake").exists():
        pytest.skip("the binary under test is not in a CMake build")
    return BINARY.parent


@pytest.fixture
def orders(source):
    source.sql("""
        create table orders (id integer primary key, total numeric(9, 2), n bigint);
        insert into orders select i, i / 4.0, 9007199254740993 from generate_series(1, 200) i""")
    return source
