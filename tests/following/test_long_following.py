"""Following at a low rate, for an hour or for MARTSYNC_TEST_MINUTES: nothing may keep growing."""

import os
import re
import time
from pathlib import Path

import pytest

from tests.harness.serve import LISTEN, Serve
from tests.harness.shop import create_orders
from tests.harness.waiting import wait_until

MINUTES = float(os.environ.get("MARTSYNC_TEST_MINUTES", "60"))
ROWS = 20_000
MEGABYTE = 2**20


def usage(project, serve):
    process = Path(f"/proc/{serve.run.pid}")
    status = (process / "status").read_text()
    if project.warehouse.engine == "postgres":
        project.warehouse.sql("vacuum")  # The tests' server has no autovacuum.
        stored = project.warehouse.value("select pg_database_size(current_database())")
    else:
        stored = sum(file.stat().st_size for file in project.path.glob("warehouse.duckdb*"))
    return {
        "MB of memory": int(re.search(r"VmRSS:\s+(\d+)", status)[1]) // 1024,
        "MB stored": stored // MEGABYTE,
        "threads": int(re.search(r"Threads:\s+(\d+)", status)[1]),
        "open files": len(list((process / "fd").iterdir())),
    }


def has_arrived(project, serve, id_):
    count = f"select count(*) from shop.orders where id = {id_}"
    if project.warehouse.engine == "duckdb":
        return int(serve.query(count)[1][0]) == 1
    return project.warehouse.value(count) == 1


@pytest.mark.long
@pytest.mark.feeds("postgres_log")
def test_memory_and_files_stay_flat(project, shop):
    create_orders(shop, ROWS)
    totals = "select amount % 10 as kind, sum(amount) as amount from shop.orders group by 1"
    project.settings |= {"serve": LISTEN, "models": {"mart.totals": {"sql": totals}}}
    project.configure()
    project.sync()
    samples = []

    with Serve(project) as serve:
        end = time.monotonic() + MINUTES * 60
        turn = 0
        while time.monotonic() < end:
            turn += 1
            shop.sql(f"""
                update orders set amount = amount + 1 where id % 2000 = {turn * 7 % 2000};
                delete from orders where id = {turn};
                insert into orders values ({ROWS + turn}, 'new', {turn})""")
            time.sleep(1)  # This sets the rate, and waits for nothing.
            if turn % 30 == 0:
                samples.append(usage(project, serve))
        wait_until(lambda: has_arrived(project, serve, ROWS + turn), "the last change arrives")
        serve.stop()

    project.assert_exact()
    third = len(samples) // 3
    for what in samples[0]:
        first, second, last = (
            max(sample[what] for sample in samples[start : start + third])
            for start in (0, third, len(samples) - third)
        )
        print(f"{what} in each third of {turn} commits: {first}, {second}, {last}")
        assert last <= max(first, second) * 1.1 + 2, what
