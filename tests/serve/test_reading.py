"""Reading the warehouse while serve has it, and who may."""

import base64
import json
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import duckdb
import pytest

from tests.harness.serve import LISTEN, TOKEN, Serve, set_clock
from tests.harness.shop import change_orders, create_orders
from tests.harness.waiting import wait_until

pytestmark = [pytest.mark.sources("sqlite"), pytest.mark.warehouses("duckdb")]

COUNT = "select count(*) as n from shop.orders"


@pytest.fixture(autouse=True)
def shop(project, source):
    create_orders(source)
    set_clock(project, "2030-01-01 00:00:00")
    project.settings = {"serve": LISTEN, "schedules": [{"every": "1h"}]}
    project.configure()


def query(project, sql, *arguments):
    return project.run("query", sql, "--format", "json", *arguments).expect(0).json


def can_open(warehouse):
    try:
        warehouse.connect().close()
    except duckdb.IOException:
        return False
    return True


def test_query_and_status_work_while_a_run_holds_the_file(project, source, warehouse):
    project.sync()
    change_orders(source)
    paused = project.path / "paused"

    with Serve(project, failpoint=f"after_stage:pause={paused}") as serve:
        wait_until(paused.exists, "the run holds the file")
        assert not can_open(warehouse)

        assert query(project, COUNT) == [{"n": 10}]
        assert query(project, COUNT, "--to", warehouse.url) == [{"n": 10}]
        sql = "select id, id = 1 as first, null as no from warehouse.shop.orders order by id desc"
        assert query(project, sql)[-2:] == [
            {"id": 2, "first": False, "no": None},
            {"id": 1, "first": True, "no": None},
        ]
        project.run("query", "from shop.orders", "--output", "out.parquet").expect(0)
        assert duckdb.sql(f"select sum(id) from '{project.path}/out.parquet'").fetchall() == [(55,)]
        assert project.report("status")["orders"].rows == 10
        assert "no_such" in project.run("query", "select no_such from shop.orders").expect(1).stderr
        project.env["MARTSYNC_LOCK_WAIT"] = "1"
        project.configure(retry={"attempts": 1})
        assert str(serve.run.pid) in project.run("sync").expect(1).stderr

        paused.unlink()
        serve.wait_until_idle()
        wait_until(lambda: can_open(warehouse), "serve lets go of the file")
        assert query(project, COUNT) == [{"n": 12}]
        assert query(project, "select count(*) as n from 'out.parquet'") == [{"n": 10}]


def test_a_warehouse_in_memory_is_refilled_at_start(project, source, warehouse):
    warehouse.url = "'duckdb::memory:'"
    project.settings["schedules"] = [{"cron": "0 12 * * *"}]
    project.configure()

    with Serve(project) as serve:
        serve.wait_until_idle()
        assert query(project, COUNT) == [{"n": 10}]
        change_orders(source)
        serve.advance("2030-01-01 12:00:00")
        assert serve.runs()[-1]["inserted"] == 3
        assert project.report("status")["orders"].rows == 12

    with Serve(project) as serve:
        serve.wait_until_idle()
        assert query(project, COUNT) == [{"n": 12}]
    assert not list(project.path.glob("*.duckdb*"))


def test_a_query_reaches_no_file_and_writes_nothing(project):
    project.write("word\nhidden-word\n", "private.csv")
    file = project.path / "private.csv"
    refused = [
        f"from '{file}'",
        "from private.csv",
        'from "private.csv"',
        f"from read_text('{file}')",
        f"select (select max(word) from system.main.READ_CSV('{file}'))",
        f"from glob('{project.path}/*')",
        f"summarize '{file}'",
        f"from query('from ''{file}''')",
        f"from query_table('{file}')",
        f"select json_serialize_plan('from ''{file}''')",
        f"""from (with "{file}" as (select 1) from "{file}") a, "{file}" b""",
        f"select 1; from '{file}'",
        f"explain analyze from '{file}'",
        f"copy shop.orders to '{project.path}/copied.csv'",
        f"attach '{project.path}/other.duckdb'",
        "delete from shop.orders",
        "with gone as (delete from shop.orders returning id) from gone",
        f"with copied as (copy shop.orders to '{project.path}/copied.csv') from copied",
        f"from (with c as (copy (select 1) to '{file}') from c)",
        "select nextval('martsync.run_numbers')",
        "set threads = 1",
    ]

    with Serve(project) as serve:
        serve.wait_until_idle()
        for sql in refused:
            [answer] = serve.query(sql)
            assert answer["error"]["code"] == "confined", sql
            assert "hidden-word" not in json.dumps(answer)
        allowed = """
            with big as (select * from shop.orders, range(2) where amount > 5)
            select count(*), (select count(*) > 0 from information_schema.tables) from big"""
        assert serve.query(allowed)[1:] == [["10", "true"], {"ok": True}]
        assert serve.query("describe shop.orders")[1][0] == "id"
        assert len(serve.query("from range(50000)")) == 50002


def test_readers_neither_fail_a_run_nor_see_half_of_one(project, source):
    """The last run has a new mask, for which the file is replaced."""
    with Serve(project) as serve, ThreadPoolExecutor() as threads:
        serve.wait_until_idle()
        seen = set()
        done = False

        def read():
            while not done:
                serve.get("/api/recent")
                seen.add(serve.query(COUNT)[1][0])

        readers = [threads.submit(read) for _ in range(2)]
        try:
            for hour in (1, 2, 3):
                change_orders(source)
                if hour == 3:
                    project.configure({"shop.orders": {"mask": {"item": "redact"}}})
                    assert "Reloaded" in serve.reload()
                serve.advance(f"2030-01-01 0{hour}:00:00")
        finally:
            done = True
        for reader in readers:
            reader.result()

        assert [run["outcome"] for run in serve.runs()] == ["ok"] * 4
        assert {"10"} <= seen <= {"10", "12", "14", "16"}
        serve.stop()
    assert b"item 7" not in project.warehouse.path.read_bytes()


def test_the_dashboard_keeps_its_last_look_while_another_program_has_the_file(project, warehouse):
    with Serve(project) as serve:
        serve.wait_until_idle()
        wait_until(lambda: can_open(warehouse), "serve lets go of the file")
        with closing(warehouse.connect()):
            wait_until(lambda: serve.get("/api/status")["unread"], "serve notices")
            assert [table["rows"] for table in serve.get("/api/status")["tables"]] == [10]


def test_on_loopback_foreign_hosts_and_origins_are_refused_and_a_query_needs_the_token(project):
    project.settings["serve"] = {"listen": "127.0.0.1:0"}
    project.configure()

    with Serve(project) as serve:
        serve.wait_until_idle()
        made = project.path / ".martsync/martsync.token"
        token = made.read_text().strip()

        assert serve.request("/", Host="localhost:9", Origin="http://localhost:9").status == 200
        for headers in ({"Host": "other.test"}, {"Host": "127.0.0.1.other.test"}):
            assert serve.request("/api/status", **headers).status == 403
        for origin in ("http://other.test", "http://127.0.0.1:1", "null"):
            assert serve.request("/api/query", b"select 1", token, Origin=origin).status == 403
        assert serve.request("/api/status", X_Forwarded_For="192.0.2.1").status == 401
        for wrong in (None, token[:-1], token + "0"):
            assert serve.request("/api/query", b"select 1", wrong).status == 401
        assert serve.request("/api/query", b"select 1", token).status == 200

        assert len(token) >= 32
        assert token not in serve.log
        for file in (made, project.path / "warehouse.duckdb.serve"):
            assert stat.S_IMODE(file.stat().st_mode) == 0o600


@pytest.mark.parametrize("where", [{"listen": "0.0.0.0:0"}, {"url": "https://etl.example.com"}])
def test_off_loopback_everything_needs_the_token(project, where):
    project.settings = {"serve": LISTEN | where}
    project.configure()
    basic = "Basic " + base64.b64encode(f"anyone:{TOKEN}".encode()).decode()

    with Serve(project) as serve:
        for path in ("/", "/base.js", "/api/status", "/metrics", "/healthz"):
            assert serve.request(path).status == 401
            assert serve.request(path, token=TOKEN, Host="etl.example.com").status == 200
        assert serve.request("/", Authorization=basic).status == 200
        assert serve.request("/api/query", b"select 1", Authorization=basic).status == 401


@pytest.mark.warehouses("postgres")
def test_a_server_warehouse_is_queried_directly(project):
    with Serve(project) as serve:
        serve.wait_until_idle()

        assert "server of its own" in serve.query("select 1")[0]["error"]["message"]
        assert query(project, COUNT) == [{"n": 10}]
