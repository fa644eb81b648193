"""The dashboard, driven in a browser, and what machines read beside it."""

import re

import pytest

from tests.harness.serve import LISTEN, Serve, set_clock
from tests.harness.shop import change_orders, create_orders
from tests.harness.waiting import wait_until

pytestmark = [pytest.mark.sources("sqlite"), pytest.mark.warehouses("duckdb")]

SCRIPT = "<script>alert(1)</script>"
IMAGE = "<img src=x onerror=alert(1)>"


@pytest.mark.warehouses("duckdb", "postgres")
def test_a_failure_leads_from_the_overview_down_to_its_run(project, source, browser):
    create_orders(source)
    source.sql(f'create table "{SCRIPT}" as select * from orders')
    project.settings = {
        "serve": LISTEN,
        "schedules": [{"every": "1h"}],
        "models": {"mart.big": {"sql": "select id from shop.orders where amount > 5"}},
    }
    project.configure({"shop.<*": {"changes": "reload"}})
    set_clock(project, "2020-01-01 00:00:00")

    with Serve(project) as serve:
        serve.wait_until_idle()
        browser.open(serve.url, until="All 3 tables are healthy")
        change_orders(source)
        source.sql(f'alter table "{SCRIPT}" add column "{IMAGE}"')
        serve.advance("2020-01-01 01:00:00")
        source.sql(f'delete from "{SCRIPT}"')
        serve.advance("2020-01-01 02:00:00")
        wait_until(lambda: serve.get("/api/status")["faults"], "the fault is noted")

        browser.open(serve.url, until="1 of 3 tables needs attention")
        assert f"shop.{SCRIPT}refused to delete 10 of 10 rows" in browser.text(".item")
        assert len(browser.texts("tbody tr:first-child .strip .bad")) == 1
        browser.wait_for("", ".chart rect.fill.accent")
        assert len(browser.texts(".chart .trace")) == 2
        browser.type("#search", "ORD")
        assert browser.texts("tbody .name") == ["shop.orders"]

        browser.click(".item a.link")
        browser.wait_for("Run of", "h1")
        assert "refused to delete" in browser.text(".item")
        assert browser.texts("tbody .badge") == ["failed", "unchanged", "unchanged"]

        browser.click("tbody a", SCRIPT)
        browser.wait_for(f"shop.{SCRIPT}", "h1")
        assert "refused to delete" in browser.text(".banner.bad")
        assert IMAGE in browser.texts(".item")[1]

        browser.click("nav a", "Errors")
        browser.wait_for("1 error", "h2")
        assert browser.texts(".rank > :first-child") == [f"shop.{SCRIPT}", "guard"]
        browser.click("button", "All events")
        browser.click(".rank", "drift")
        browser.wait_for("1 event", "h2")
        browser.click(".chart rect.fill")
        browser.wait_for("20", "button.badge")
        assert IMAGE in browser.text(".item")

        browser.click("nav a", "Runs")
        browser.click("button", "Failed")
        wait_until(lambda: browser.texts("tbody .badge") == ["failed"], "one run is left")

        browser.click("nav a", "Graph")
        browser.wait_for("mart.big", ".graph .ok title")
        assert browser.texts(".graph a.bad title") == [f"shop.{SCRIPT}"]
        assert len(browser.texts(".graph path")) == 3

        assert browser.texts("main script, main img") == []
        assert [url for url in browser.requests if not url.startswith(serve.url)] == []
        assert browser.complaints == []
        serve.stop()
        browser.evaluate("location.hash = '#/'")
        wait_until(lambda: "does not answer" in browser.text(), "the page says that serve is gone")


def test_it_follows_the_system_theme_until_told_otherwise(project, browser):
    def is_dark():
        colour = browser.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    project.settings = {"serve": LISTEN}
    project.configure()

    with Serve(project) as serve:
        browser.prefer("dark")
        browser.open(serve.url, until="Nothing has been synced yet")
        assert is_dark()
        browser.click("#theme")
        browser.open(serve.url, until="Nothing has been synced yet")
        assert not is_dark()
    assert not project.warehouse.path.exists()


def test_health_and_metrics_tell_of_a_failure_and_keep_names_as_text(project, source):
    create_orders(source)
    source.sql('create table "a""b\\\nmartsync_healthy 1" as select * from orders')
    project.settings = {"serve": LISTEN, "schedules": [{"every": "1h"}]}
    project.configure({"shop.orders": {"freshness": "2h"}}, retry={"attempts": 1})
    set_clock(project, "2020-01-01 00:00:00")

    def metrics():
        lines = serve.request("/metrics").text.splitlines()
        sample = re.compile(r'(martsync_\w+(?:\{(?:\w+="(?:[^"\\]|\\[\\"n])*",?)+\})?) (\S+)')
        samples = [sample.fullmatch(line).groups() for line in lines if not line.startswith("#")]
        assert len(dict(samples)) == len(samples)
        return {name: float(value) for name, value in samples}

    with Serve(project) as serve:
        serve.wait_until_idle()
        assert serve.get("/healthz") == {"ok": True, "problems": []}
        well = metrics()
        source.path.unlink()
        serve.advance("2020-01-01 01:00:00")
        wait_until(lambda: "shop is down" in serve.request("/healthz").text, "health tells")
        assert serve.request("/healthz").status == 503
        ill = metrics()

    orders = '{table="shop.orders",source="shop"}'
    assert well[r'martsync_table_rows{table="shop.a\"b\\\nmartsync_healthy 1",source="shop"}'] == 10
    assert well[f"martsync_table_freshness_seconds{orders}"] == 7200
    assert well['martsync_rows_total{change="inserted"}'] == 20
    last_run = 'martsync_last_run_ok{schedule="sync every 1h"}'
    for name in ("martsync_healthy", f"martsync_table_ok{orders}", last_run):
        assert (well[name], ill[name]) == (1, 0)
