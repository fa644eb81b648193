"""Whatever befalls a run, nothing is lost or doubled, nothing hangs, and the next run heals.

`./dev faults` runs the long form. MARTSYNC_TEST_SEEDS=5 tries that many seeds. A seed fixes the
transactions and the order of the faults, but not how far a run has got at a random moment.
"""

import os
from functools import partial

import pytest

from tests.faults.backups import back_up
from tests.faults.faults import faults_for, kills

SEEDS = range(int(os.environ.get("MARTSYNC_TEST_SEEDS", "1")))
# `auto`, `log` and `trigger` are each engine's own. The other methods are written once.
WAYS = [
    *("postgres_auto", "postgres_log", "postgres_trigger", "postgres_reload"),
    *("mysql_auto", "mysql_log", "mysql_trigger", "mysql_cursor"),
    *("sqlite_compare", "sqlite_trigger", "push"),
]
WAREHOUSES = ["duckdb", "postgres", "sqlserver"]
ROUNDS_OF_KILLS = [16, 30]  # Over 1,000 for these ways and two warehouses.

SLICE = {
    ("postgres_log", "duckdb"): ["source connection: cut", "older backup"],
    ("sqlite_cursor", "postgres"): ["warehouse restarts", "full disk of the server"],
}


def stories(pairs):
    cases = [(way, warehouse, seed) for way, warehouse in pairs for seed in SEEDS]
    ids = [f"{way}-to_{warehouse}-{seed}" for way, warehouse, seed in cases]
    return pytest.mark.parametrize("story", cases, ids=ids, indirect=True)


def endure(story, faults, rounds_of_kills):
    """In any order, so that any of them may be the one that meets the first load."""
    rounds = [
        *faults.items(),
        *(("rounds of kills", partial(kills, count=n)) for n in rounds_of_kills),
    ]
    story.chance.shuffle(rounds)
    for name, fault in rounds:
        print(f"from state {story.books.latest}: {name}")
        fault(story)
        story.tally[name] += 1
        story.heal()
    story.assert_nothing_is_left_over()


@stories(SLICE)
def test_a_few_faults_are_healed(story, request):
    names = SLICE[request.node.callspec.params["story"][:2]]

    endure(story, {name: it for name, it in faults_for(story).items() if name in names}, [4])


@stories([("push", "duckdb")])
def test_the_audit_notices_what_is_lost_or_doubled(story):
    story.heal()
    story.heal()
    for damage, complaint in [
        ("insert into shop.accounts from shop.accounts limit 1", "an account is doubled"),
        ("delete from shop.accounts where version = 2", "never had these rows"),
        ("update mart.branches set total = total + 1", "mart.branches"),
        ("delete from shop.accounts__history where _valid_to is not null", "never had these rows"),
    ]:
        restore = back_up(story)
        story.warehouse.sql(damage)
        with pytest.raises(AssertionError, match=complaint):
            story.audit.healed()
        restore()


@pytest.mark.long
@stories([(way, warehouse) for way in WAYS for warehouse in WAREHOUSES])
def test_every_fault_is_healed(story, request):
    """The other faults than kills are dealt out: three seeds bring each of them to each story."""
    way, warehouse, seed = request.node.callspec.params["story"]
    first = (WAYS.index(way) + WAREHOUSES.index(warehouse) + seed) % 3

    endure(story, dict(list(faults_for(story).items())[first::3]), ROUNDS_OF_KILLS)
