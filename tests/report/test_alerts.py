"""Whoever is on call hears of each fault once, and of its end."""

import json
import signal
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from tests.harness.postgres_database import PASSWORD
from tests.harness.receivers import MAIL_PASSWORD, MailServer
from tests.harness.serve import LISTEN, Serve, set_clock
from tests.harness.shop import add_orders, change_orders, create_orders
from tests.harness.waiting import wait_until

pytestmark = [pytest.mark.sources("sqlite"), pytest.mark.warehouses("duckdb")]

ONCE = {"retry": {"attempts": 1}}


@pytest.fixture(autouse=True)
def shop(project, source, webhook):
    create_orders(source)
    project.settings = {"alerts": {"webhook": webhook.url}, "serve": LISTEN}
    project.configure()


def mail_to(project, server, **more):
    project.env["MAIL_PASSWORD"] = MAIL_PASSWORD
    email = {
        "smtp": server.url,
        "from": "etl@example.com",
        "to": ["a@example.com", "b@example.com"],
    }
    project.settings["alerts"]["email"] = email | more
    project.configure()


def later(**time):
    return (datetime.now(UTC) + timedelta(**time)).strftime("%Y-%m-%d %H:%M:%S")


def test_a_lasting_fault_alerts_once_and_again_on_recovery(project, source, warehouse, webhook):
    project.settings["serve"] = {"url": "https://etl.example.com/"}
    project.configure()
    project.sync()
    assert webhook.posts == []
    source.sql("delete from orders")

    project.failed_sync()
    project.failed_sync()
    [alert] = webhook.alerts
    add_orders(source, range(1, 11))
    project.sync()
    project.sync()

    assert webhook.told == [
        ("firing", "guard", "shop.orders"),
        ("resolved", "guard", "shop.orders"),
    ]
    run = warehouse.value("select min(id) from martsync.runs where outcome = 'failed'")
    assert alert["link"] == f"https://etl.example.com/#/runs/{run}"
    assert "refused to delete 10 of 10 rows" in alert["why"]
    assert "--allow-deletes" in alert["to_do"]
    assert project.path.name in alert["where"]
    assert abs(datetime.fromisoformat(alert["at"]) - datetime.now(UTC)) < timedelta(minutes=5)
    for part in ("what", "why", "to_do", "link"):
        assert alert[part] in webhook.posts[0]["text"]


def test_a_source_that_is_down_is_one_alert_for_all_its_tables(project, source, webhook):
    create_orders(source, table="returns")
    project.sync()
    project.configure(retry={"attempts": 2, "wait": "1ms"})
    away = source.path.rename(project.path / "away")

    project.failed_sync()
    project.failed_sync()
    away.rename(source.path)
    project.sync()

    assert webhook.told == [("firing", "source", "shop"), ("resolved", "source", "shop")]


@pytest.mark.warehouses("postgres")
def test_a_warehouse_that_is_down_is_reported_and_logged_once_it_is_back(
    project, warehouse, webhook
):
    project.sync()
    right = warehouse.url
    warehouse.url = right.replace(PASSWORD, "wrong-password")
    project.configure(**ONCE)

    project.failed_sync()
    project.failed_sync()
    assert webhook.told == [("firing", "warehouse", "warehouse")]
    warehouse.url = right
    project.configure()
    project.sync()

    assert webhook.told[1:] == [("resolved", "warehouse", "warehouse")]
    outcomes = warehouse.rows("select outcome from martsync.runs order by id")
    assert outcomes == [("ok",), ("failed",), ("failed",), ("ok",)]
    assert "wrong-password" not in json.dumps([webhook.posts, project.logged("error")])


def test_drift_a_failed_table_a_difference_and_a_misfit_each_alert(
    project, source, warehouse, webhook
):
    project.sync()
    source.sql("alter table orders add column note text")
    project.sync()
    project.sync()
    project.configure({"shop.orders": {"after": "select no_such_column"}})
    source.sql("update orders set amount = 0")
    project.failed_sync()
    project.configure()
    project.sync()
    warehouse.sql("update shop.orders set amount = -1 where id = 5")
    project.report("verify", status=1)
    project.report("verify", "--repair")
    project.run("sync", "shop.a_slip").expect(2)
    project.configure({"shop.gone": {"mask": {"item": "redact"}}})
    project.run("sync").expect(2)

    assert [(state, kind) for state, kind, _ in webhook.told] == [
        ("notice", "drift"),
        ("firing", "table"),
        ("resolved", "table"),
        ("firing", "verify"),
        ("notice", "verify"),
        ("resolved", "verify"),
        ("firing", "project"),
    ]
    assert "note" in webhook.alerts[0]["why"]


def test_an_alert_that_fails_fails_no_sync_and_is_sent_later(project, source, webhook):
    project.sync()
    source.sql("alter table orders add column note text")
    webhook.status = 500

    result = project.sync()

    assert "status 500" in result.stderr
    assert "hook-secret" not in result.output
    webhook.status = 200
    project.sync()
    project.sync()
    assert webhook.told == [("notice", "drift", "shop.orders")]


def test_a_table_turns_stale_even_while_a_run_hangs(project, source, webhook):
    project.settings["schedules"] = [{"every": "10m"}]
    project.configure({"shop.orders": {"freshness": "1h"}})
    project.sync()
    change_orders(source)
    set_clock(project, later(minutes=59))
    paused = project.path / "paused"

    with Serve(project, failpoint=f"after_stage@1:pause={paused}") as serve:
        wait_until(paused.exists, "the run hangs")
        assert serve.request("/healthz").status == 200
        webhook.status = 503
        set_clock(project, later(minutes=61))
        wait_until(lambda: "cannot be sent" in serve.request("/healthz").text, "sending fails")
        assert "shop.orders: stale" in serve.request("/healthz").text
        webhook.status = 200
        set_clock(project, later(minutes=63))
        webhook.wait_for("firing", "stale", "shop.orders")

        set_clock(project, later(minutes=1))
        paused.unlink()
        webhook.wait_for("resolved", "stale", "shop.orders")
        serve.run.send(signal.SIGTERM)

    assert len(webhook.alerts) == 2
    assert webhook.alerts[0]["link"] == f"{serve.url}/#/tables/shop.orders"


@pytest.mark.parametrize("security", ["smtps", "starttls"])
def test_mail_goes_over_tls_to_everyone_and_to_owners_and_names_stay_text(
    project, source, webhook, security
):
    name = "<script>é <!channel>\r\nBcc: x@example.com"
    source.sql(f'create table "{name}" as select * from orders')
    with closing(MailServer(project.path, security)) as server:
        mail_to(project, server, ca_file=server.certificate.name)
        project.configure({"shop.orders": {"owners": ["owner@example.com", "a@example.com"]}})
        project.sync()
        source.sql(f'delete from orders; delete from "{name}"')

        result = project.failed_sync()

    (everyone, mail), (owner, owners_mail) = server.mails
    assert everyone == ["a@example.com", "b@example.com"]
    assert owner == ["owner@example.com"]
    assert (
        owners_mail["Subject"] == "[martsync] ALERT: The guard stopped a mass delete in shop.orders"
    )
    assert "script" not in owners_mail.get_body(["plain"]).get_content()
    assert mail["Bcc"] is None
    assert "<script>é <!channel>  Bcc: x@example.com (and 1 more)" in mail["Subject"]
    text, html = (mail.get_body([kind]).get_content() for kind in ("plain", "html"))
    for label in ("Where", "When", "Why", "To do", "/#/runs/"):
        assert label in text
        assert label in html
    assert "<script>" in text
    assert "&lt;script&gt;" in html
    assert "<script>" not in html
    assert "<" not in webhook.posts[0]["text"]
    assert f"shop.{name}" in [alert["name"] for alert in webhook.alerts]
    assert MAIL_PASSWORD not in result.output + text


def test_mail_is_not_sent_in_the_clear_or_to_a_stranger_unless_asked(project, webhook):
    def trial(status):
        checks = project.report("check", "--alerts", status=status).json["checks"]
        return next(check for check in checks if check["subject"] == "email")

    with closing(MailServer(project.path, "smtps")) as server:
        mail_to(project, server)
        assert "certificate" in trial(1)["message"]
        mail_to(project, server, ca_file="mail.pem")
        project.env["MAIL_PASSWORD"] = "not-the-password"
        assert "not-the-password" not in json.dumps(trial(1))
        assert server.mails == []

    with closing(MailServer(project.path, None)) as server:
        mail_to(project, server)
        assert "tls: false" in trial(1)["hint"]
        assert server.mails == []
        mail_to(project, server, tls=False)
        assert trial(0)["ok"]
        assert "trial" in server.mails[0][1]["Subject"]
    assert webhook.told == [("notice", "trial", "alerts")] * 4


def test_a_masked_value_reaches_no_alert_log_or_page(project, source, webhook):
    source.sql("update orders set item = 'hidden-value'")
    mask = {"item": {"with": "redact", "when": "cast(item as integer) > 0"}}
    project.settings["schedules"] = [{"every": "1h"}]
    project.configure({"shop.orders": {"mask": mask}})

    with Serve(project, "--log-format", "json") as serve:
        webhook.wait_for("firing", "table", "shop.orders")
        paths = ("/api/status", "/api/events", "/metrics", "/healthz")
        pages = [serve.request(path).text for path in paths]
        log = serve.stop().stderr

    assert "withheld" in webhook.alerts[0]["why"]
    assert "withheld" in pages[1]
    files = [file.read_text() for file in (project.path / ".martsync").iterdir()]
    assert "hidden-value" not in json.dumps([webhook.posts, pages, log, files])


def test_a_schedule_builds_the_models_of_what_it_selects_and_their_checks_alert(
    project, source, webhook
):
    model = {
        "sql": "select id, amount from shop.orders",
        "checks": [{"not_null": ["amount"]}],
        "owners": ["finance@example.com"],
    }
    project.settings["models"] = {"mart.amounts": model}
    project.settings["schedules"] = [{"every": "1h", "select": ["shop.orders"]}]
    project.configure()
    project.sync()
    source.sql("update orders set amount = null where id = 3")

    with Serve(project) as serve:
        webhook.wait_for("firing", "check", "mart.amounts")
        [event] = serve.get("/api/events")["events"]

    assert webhook.alerts[0]["owners"] == ["finance@example.com"]
    assert (event["step"], event["run_id"]) == ("check", webhook.alerts[0]["run_id"])
