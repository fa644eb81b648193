"""A ledger of the files that were read decides which are read again."""

import os
from decimal import Decimal

import pytest

from tests.harness.run import KILLED


@pytest.fixture(autouse=True)
def synced(project, exports):
    exports.put("sales/1.csv", "id,n\n1,10\n2,20\n")
    exports.put("sales/2.csv", "id,n\n3,30\n")
    project.configure({"shop.sales": {"files": ["sales/*.csv"]}})
    project.sync()


def sync(project):
    sales = project.sync()["sales"]
    return sales.method, sales.changes


def test_unchanged_files_are_not_read(project, exports):
    exports.put("sales/1.csv", "id,n\n1,10\n2,20\n")
    project.env["MARTSYNC_FAILPOINT"] = "mid_read:error"

    assert sync(project) == ("auto", (0, 0, 0))


def test_only_a_new_file_is_read_however_old_it_looks(project, exports):
    project.warehouse.sql("update shop.sales set n = -1 where id = 1")
    os.utime(exports.put("sales/0.csv", "N;ID\n40;4\n"), (0, 0))
    exports.put("sales/empty.csv", "")

    assert sync(project) == ("auto", (1, 0, 0))
    assert project.copy("sales") == [(1, -1), (2, 20), (3, 30), (4, 40)]


def test_a_replaced_or_removed_file_takes_its_rows_along(project, exports):
    before = (exports.path / "sales/2.csv").stat()
    same_size = exports.put("sales/2.csv", "id,n\n3,31\n")
    os.utime(same_size, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert sync(project) == ("compare", (1, 0, 1))

    exports.put("sales/1.csv", "id,n\n1,10\n")
    assert sync(project) == ("compare", (0, 0, 1))

    same_size.unlink()
    assert sync(project) == ("compare", (0, 0, 1))

    (exports.path / "sales/1.csv").unlink()
    assert "no file matches sales/*.csv" in project.failed_sync()["sales"].problem
    assert project.copy("sales") == [(1, 10)]


def test_the_ledger_commits_with_the_rows(project, exports):
    for id_, failpoint, left in ((4, "before_commit", 1), (5, "after_commit", 0)):
        exports.put(f"sales/{id_}.csv", f"id,n\n{id_},0\n")
        project.run("sync", failpoint=f"{failpoint}:kill").expect(KILLED)

        assert sync(project) == ("auto", (left, 0, 0))
    assert [id_ for id_, _ in project.copy("sales")] == [1, 2, 3, 4, 5]


def test_a_file_that_grows_during_the_run_is_read_again(project, exports):
    project.configure({"shop.sales": {"files": "sales/*.csv"}}, retry={"wait": "10ms"})
    exports.put("sales/4.csv", "id,n\n4,4")

    with project.sync_paused_at("after_snapshot") as run:
        exports.put("sales/4.csv", "id,n\n4,40\n5,50\n")
        assert "changed while it was being read" in run.finish().expect(0).stderr

    assert project.copy("sales")[3:] == [(4, 40), (5, 50)]


def test_a_new_file_widens_a_column_and_adds_one(project, exports):
    exports.put("sales/4.csv", "id,n,note\n4,1.75,new\n")
    project.sync()

    assert project.copy("sales")[2:] == [(3, 30, None), (4, Decimal("1.75"), "new")]
    assert sync(project) == ("auto", (0, 0, 0))


def test_new_settings_read_the_files_anew(project):
    project.configure({"shop.sales": {"files": "sales/*.csv", "read": {"nulls": ["20"]}}})

    assert sync(project) == ("compare", (1, 0, 1))
    assert (2, None) in project.copy("sales")
