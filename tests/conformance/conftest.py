"""Every test runs from PostgreSQL. Without --long, each other source gets a share of them."""

import zlib
from pathlib import Path

import pytest

ALWAYS = ("postgres", "sqlserver")  # The second runs only where someone has asked for it.
ONE_IN = 6


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        chosen = getattr(getattr(item, "callspec", None), "params", {})
        if (
            item.path.parent == Path(__file__).parent
            and item.path.name != "test_first_load.py"
            and chosen.get("source", "postgres") not in ALWAYS
            and chosen.get("warehouse") != "sqlserver"
            and not item.get_closest_marker("sources")
            and ("random" in item.path.name or zlib.crc32(item.name.encode()) % ONE_IN)
        ):
            item.add_marker(pytest.mark.long)
