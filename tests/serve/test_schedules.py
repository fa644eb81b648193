"""serve runs what is due, once, by a clock that the test sets."""

import signal
from itertools import pairwise

import pytest

from tests.harness.serve import LISTEN, Serve, set_clock
from tests.harness.shop import change_orders, create_orders
from tests.harness.waiting import wait_until

pytestmark = [pytest.mark.sources("sqlite"), pytest.mark.warehouses("duckdb")]


@pytest.fixture(autouse=True)
def shop(project, source):
    create_orders(source)
    set_clock(project, "2030-01-01 00:00:00")


def schedule(project, *schedules, tables=None, **settings):
    project.settings = {"serve": LISTEN, "schedules": schedules, **settings}
    project.configure(tables)


def runs_by(serve, *times):
    """How many runs there have been by each of these times."""
    counts = []
    for time in times:
        serve.advance(time)
        counts.append(len(serve.runs()))
    return counts


@pytest.mark.warehouses("duckdb", "postgres")
def test_every_runs_at_start_and_keeps_its_beat(project, source):
    schedule(project, {"every": "15m"})

    with Serve(project) as serve:
        serve.wait_until_idle()
        change_orders(source)
        times = ("00:14:59", "00:15:40", "00:29:59", "00:30:00")
        assert runs_by(serve, *(f"2030-01-01 {time}" for time in times)) == [1, 2, 2, 3]
        runs = serve.runs()
        serve.stop()

    assert [(run["schedule"], run["inserted"]) for run in runs] == [
        ("sync every 15m", count) for count in (10, 3, 0)
    ]
    project.assert_exact()


def test_clock_changes_neither_skip_nor_double_a_run(project):
    """In Berlin, 02:30 does not exist on 31 March 2030, and comes twice on 27 October."""
    schedule(project, {"cron": "30 2 * mar,oct sun"}, timezone="Europe/Berlin")
    set_clock(project, "2030-03-30 12:00:00")

    with Serve(project) as serve:
        spring = (f"2030-03-31 {time}" for time in ("00:59:59", "01:00:00", "01:30:00"))
        assert runs_by(serve, *spring) == [0, 1, 1]
        assert runs_by(serve, "2030-10-26 12:00:00") == [2]
        autumn = (f"2030-10-27 {time}" for time in ("00:29:59", "00:30:00", "01:30:00", "23:00:00"))
        assert runs_by(serve, *autumn) == [2, 3, 3, 3]


def test_the_times_missed_while_down_are_one_run_at_start(project):
    schedule(project, {"cron": "0 2 * * *", "timezone": "Asia/Tokyo"})
    counts = []

    for start in ("2030-01-01 00:00:00", "2030-01-05 16:00:00", "2030-01-05 16:59:00"):
        set_clock(project, start)
        with Serve(project) as serve:
            counts += runs_by(serve, start)

    assert counts == [0, 1, 1]


def test_schedules_that_are_due_together_take_turns(project, source, warehouse):
    create_orders(source, table="returns")
    project.sync()
    warehouse.sql("update shop.orders set amount = -1 where id = 1")
    schedule(
        project,
        {"every": "1h", "select": ["shop.ret*"], "full": True},
        {"every": "1h", "verify": True},
        {"every": "1h", "verify": "repair"},
    )

    with Serve(project) as serve:
        serve.wait_until_idle()
        runs = serve.runs()[1:]
        serve.stop()

    assert [(run["command"], run["outcome"], run["table_count"]) for run in runs] == [
        ("reload", "ok", 1),
        ("verify", "failed", 2),
        ("repair", "ok", 2),
    ]
    for earlier, later in pairwise(runs):
        assert earlier["id"] + earlier["seconds"] * 1e6 <= later["id"] + 1000
    project.assert_exact()


def test_sigterm_rolls_a_run_back_and_the_next_start_makes_up_for_it(project, source):
    project.sync()
    before = project.copy("orders")
    change_orders(source)
    schedule(project, {"every": "1h"})
    paused = project.path / "paused"

    with Serve(project, failpoint=f"after_stage:pause={paused}") as serve:
        wait_until(paused.exists, "the run has staged its changes")
        serve.run.send(signal.SIGTERM)
        paused.unlink()
        serve.run.finish().expect(0)
    assert project.copy("orders") == before

    with Serve(project) as serve:
        serve.wait_until_idle()
        assert [run["outcome"] for run in serve.runs()] == ["ok", "interrupted", "ok"]
        serve.stop()
    project.assert_exact()


def test_sighup_takes_a_good_file_and_keeps_the_old_one_for_a_bad(project):
    schedule(project, {"every": "1h"})

    with Serve(project) as serve:
        serve.wait_until_idle()
        project.write("sources: [")
        assert "martsync.yaml" in serve.reload()
        schedule(project, {"every": "1h"}, tables={"shop.orders": {"mask": {"itme": "redact"}}})
        assert "no column itme" in serve.reload()
        schedule(project, {"every": "1h", "select": ["shop.ordres"]})
        assert "no table shop.ordres" in serve.reload()
        schedule(project, {"every": "1h"}, staging="elsewhere")
        assert "Restart" in serve.reload()
        serve.advance("2030-01-01 01:00:00")
        wait_until(lambda: serve.request("/healthz").status == 503, "the refusal shows")

        schedule(project, {"every": "1h"}, {"every": "2h", "verify": True})
        assert "Reloaded" in serve.reload()
        serve.advance("2030-01-01 01:01:00")

        wait_until(lambda: serve.request("/healthz").status == 200, "the refusal is gone")
        assert [(run["command"], run["outcome"]) for run in serve.runs()] == [
            ("sync", "ok"),
            ("sync", "ok"),
            ("verify", "ok"),
        ]


def test_a_second_serve_names_the_first(project):
    schedule(project)

    with Serve(project) as serve:
        assert str(serve.run.pid) in project.run("serve").expect(1).stderr
        assert serve.request("/livez").status == 200
