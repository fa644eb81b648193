"""A job that uses the installed module. Arguments: a source's URL with a table orders."""

import logging
import os
import pickle
import signal
import sys
import threading
import time
from decimal import Decimal
from pathlib import Path

import martsync

SOURCE = {"source": sys.argv[1], "warehouse": "job.duckdb"}


def failure_of(kind, call, *arguments, **options):
    try:
        call(*arguments, **options)
    except kind as failure:
        return failure
    raise AssertionError(f"{call.__name__} did not raise {kind.__name__}")


def results_are_objects():
    (table,) = martsync.sync(**SOURCE).tables
    assert (table.method, table.inserted, table.error) == ("first load", 200, None)
    assert martsync.sync("*.orders", full=True, **SOURCE)[table.name].method == "reload"
    assert martsync.verify(**SOURCE)[table.name].equal
    assert martsync.status(warehouse="job.duckdb")[table.name].rows == 200
    assert "pyarrow" not in sys.modules
    return table


def a_query_gives_arrow(table):
    sql = f"""-- exactly
        select sum(total) total, sum(n) n, to_microseconds(1) i
        from "{table.target.split(".")[0]}".orders"""
    assert martsync.query(sql, warehouse="job.duckdb").to_pylist() == [
        {"total": Decimal("5025.00"), "n": 200 * 9007199254740993, "i": "00:00:00.000001"}
    ]


def failures_are_exceptions():
    assert "Did you mean" in str(
        failure_of(martsync.UsageError, martsync.sync, "--ordrs", **SOURCE)
    )
    assert "nowhere" in str(
        failure_of(martsync.Failed, martsync.query, "from nowhere", warehouse="job.duckdb")
    )

    Path("martsync.yaml").write_text(
        "sources: {till: {push: true}}\ntables: {till.t: {types: {id: integer}, key: id}}\n"
    )
    Path("rows.csv").write_text("id\n1\n")
    assert martsync.push("till.t", Path("rows.csv"))["till.t"].inserted == 1
    Path("rows.csv").write_text("id\none\n")
    logged = []
    logging.getLogger("martsync").addFilter(lambda record: logged.append(record.getMessage()))
    failure = pickle.loads(
        pickle.dumps(failure_of(martsync.Failed, martsync.push, "till.t", "rows.csv"))
    )
    assert "column id" in failure.report["till.t"].error["message"]
    assert str(failure) in logged


def ctrl_c_stops_the_run():
    """The run is paused in the middle, until it is told to stop."""
    Path("martsync.yaml").write_text(f"sources: {{shop: '{sys.argv[1]}'}}\nwarehouse: w.duckdb")
    paused = Path("paused").resolve()
    os.environ["MARTSYNC_FAILPOINT"] = f"mid_read:pause={paused}"

    def interrupt():
        while not paused.exists():
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(1)
        paused.unlink()

    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    failure_of(KeyboardInterrupt, martsync.sync)
    del os.environ["MARTSYNC_FAILPOINT"]
    failure_of(ChildProcessError, os.wait)
    assert martsync.sync()["shop.orders"].inserted == 200
    runs = martsync.query("select outcome from martsync.runs order by started_at")
    assert runs["outcome"].to_pylist() == ["interrupted", "ok"]


a_query_gives_arrow(results_are_objects())
failures_are_exceptions()
ctrl_c_stops_the_run()
print("done")
