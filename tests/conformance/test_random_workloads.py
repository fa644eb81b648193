"""Random writers and random kills never leave a copy wrong. `compare` is the oracle of `auto`.

MARTSYNC_TEST_SEEDS=50 tries that many seeds. A seed fixes the statements and the kills, but not how
they interleave.
"""

import os
import random
from contextlib import closing

import pytest

from tests.harness.duckdb_database import DuckdbDatabase
from tests.harness.project import Project
from tests.harness.run import KILLED
from tests.harness.workload import Bank, imbalance

SEEDS = range(int(os.environ.get("MARTSYNC_TEST_SEEDS", "2")))
ROUNDS = 4
FAILPOINTS = [
    "after_snapshot",
    "mid_read",
    "mid_read@3",
    "after_stage",
    "before_publish",
    "mid_apply",
    "mid_apply@2",
    "before_commit",
    "after_commit",
]


@pytest.fixture
def oracle(project, source):
    """A second project on the same source, which always compares."""
    path = project.path / "oracle"
    oracle = Project(path, source, DuckdbDatabase(path / "oracle.duckdb"))
    oracle.configure({"shop.*": {"changes": "compare", "max_deletes": "100%"}})
    return oracle


def assert_alike(report, oracles, warehouse):
    found, wanted = (
        {name: (table.changes, table.rows) for name, table in it.tables.items()}
        for it in (report, oracles)
    )
    if not warehouse.as_warehouse.tells_copies_apart:
        # The ledger has no key, so the rows equal to one that goes are deleted and inserted again.
        (inserted, updated, deleted), rows = found["shop.ledger"]
        again = max(deleted - oracles["ledger"].deleted, 0)
        found["shop.ledger"] = ((inserted - again, updated, deleted - again), rows)
    assert found == wanted


@pytest.mark.parametrize("seed", SEEDS)
def test_the_copy_is_always_one_instant_of_the_source(project, oracle, source, warehouse, seed):
    chance = random.Random(seed)
    project.configure({"shop.*": {"max_deletes": "100%"}})
    if seed % 2 == 0:
        project.split_tables()
    else:
        project.hold_small_tables()

    with closing(Bank(source, seed)) as bank:
        with bank.trading():
            project.run("sync", failpoint=f"{chance.choice(FAILPOINTS)}:kill").expect(0, KILLED)
            project.sync()

        for _ in range(ROUNDS):
            with bank.trading():
                project.sync()
                for failpoint in chance.sample(FAILPOINTS, 2):
                    assert imbalance(warehouse) == 0
                    project.run("sync", failpoint=f"{failpoint}:kill").expect(0, KILLED)
                assert imbalance(warehouse) == 0

            if chance.random() < 0.5:
                source.sql(source.as_source.upkeep)
            project.sync()
            project.assert_exact()

            oracle.sync()
            bank.trade()
            report = project.sync()
            assert report["accounts"].method == source.as_source.repeat_method
            assert_alike(report, oracle.sync(), warehouse)
            project.assert_exact()

        for writer in bank.writers:
            writer.end("commit")

    assert_alike(project.sync(), oracle.sync(), warehouse)
    assert project.copies() == ["shop.accounts", "shop.ledger"]
    project.assert_exact()
    oracle.assert_exact()
