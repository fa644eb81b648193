"""What following leaves in the run log, and whom it tells."""

from contextlib import closing

import pytest

from tests.harness.receivers import Webhook
from tests.harness.serve import LISTEN, Serve
from tests.harness.shop import add_orders, create_orders
from tests.harness.waiting import wait_until

pytestmark = [pytest.mark.feeds("postgres_log"), pytest.mark.warehouses("duckdb")]


@pytest.fixture
def webhook():
    with closing(Webhook()) as receiver:
        yield receiver


def test_batches_are_summed_but_a_failure_and_its_end_are_told_at_once(project, shop, webhook):
    def count():
        return int(serve.query("select count(*) from shop.orders")[1][0])

    create_orders(shop)
    project.settings = {"serve": LISTEN, "alerts": {"webhook": webhook.url}}
    project.configure({"shop.orders": {"drift": "stop"}})
    project.sync()

    with Serve(project) as serve:
        for rows in range(11, 16):
            add_orders(shop, [rows])
            wait_until(lambda rows=rows: count() == rows, "the row is copied")
        shop.sql("alter table orders add column note text; update orders set note = 'new'")
        webhook.wait_for("firing", "drift", "shop.orders")
        failed = serve.runs()[1]
        shop.sql("alter table orders drop column note")
        webhook.wait_for("resolved", "drift", "shop.orders")

    assert (failed["command"], failed["outcome"], failed["inserted"]) == ("follow", "failed", 5)
    assert failed["batches"] >= 5
    assert [state for state, _, _ in webhook.told if state != "notice"] == ["firing", "resolved"]


def test_a_source_that_holds_too_much_log_for_a_failing_table_alerts(project, shop, webhook):
    create_orders(shop)
    project.settings = {"alerts": {"webhook": webhook.url, "max_log": "1MB"}}
    project.configure()
    project.sync()
    project.configure({"shop.orders": {"after": "select no_such_column"}})
    add_orders(shop, range(11, 20_000))

    project.failed_sync()

    assert ("firing", "log", "shop") in webhook.told
    assert "max_log is 1 MB" in webhook.alerts[-1]["why"]
