"""martsync docs, and the lineage that goes out as OpenLineage events."""

import json
from uuid import UUID

import pytest

from tests.harness.postgres_database import PASSWORD
from tests.harness.serve import LISTEN, Serve
from tests.harness.waiting import wait_until

pytestmark = [pytest.mark.sources("postgres"), pytest.mark.warehouses("duckdb")]

SCRIPT = "</script><script>alert(1)</script>"
TABLES = {
    "shop.customers": {
        "mask": {"email": {"with": "hash", "unless": "email = 'exempt@example.com'"}},
        "exclude_columns": ["secret"],
        "rename": {"town": "city"},
        "descriptions": {"name": "As on invoices."},
        "owners": ["crm@example.com"],
        "freshness": "1h",
    },
    "shop.spend": {"sql": "select customer_id, sum(amount) as total from orders group by 1"},
}
MODELS = {
    "mart.dim_customer": {
        "kind": "dimension",
        "sql": "select id, name, city, email as contact from shop.customers",
        "key": ["id"],
        "description": "One row for each customer.",
    },
    "mart.mailing": {
        "sql": """with near as (select contact, upper(city) || name as label from mart.dim_customer)
                  select near.*, n from near, generate_series(1, 2) as numbers(n)""",
    },
}


@pytest.fixture
def shop(project, source):
    source.sql(f"""
        create table customers (id int primary key, name text, town text, email text, secret text);
        insert into customers values (1, 'Ada', 'Oslo', 'ada@example.com', 'x');
        create table orders (id int primary key, customer_id int, amount int);
        create table "<script>" ("{SCRIPT}" int);
        comment on table "<script>" is '{SCRIPT}';
        comment on table customers is 'People who have ordered.';
        comment on column customers.town is 'Where parcels go.';
        comment on column customers.name is 'Overruled.'""")
    project.settings = {"mask_key": "a-long-key-for-the-masks", "models": MODELS}
    project.configure(TABLES)


def dictionary(project, status=0):
    project.run("docs").expect(status)
    document = json.loads((project.path / "martsync-docs/dictionary.json").read_text())
    return {
        table["name"]: table | {column["name"]: column for column in table["columns"]}
        for table in document["tables"]
    }


def origins(column):
    return [(it["table"], it["column"], it["way"], it["mask"]) for it in column["origins"]]


@pytest.mark.warehouses("duckdb", "postgres")
def test_lineage_runs_from_the_source_column_through_masks_and_models(project, shop):
    project.sync()

    tables = dictionary(project)

    customers, mailing = tables["shop.customers"], tables["mart.mailing"]
    assert customers["description"] == "People who have ordered."
    assert (customers["owners"], customers["freshness_seconds"]) == (["crm@example.com"], 3600)
    assert customers["left_out"] == ["secret"]
    assert customers["id"]["key"]
    assert customers["id"]["type"].lower() == "integer"
    assert customers["name"]["description"] == "As on invoices."
    assert tables["mart.dim_customer"]["city"]["description"] == "Where parcels go."
    assert mailing["inputs"] == ["mart.dim_customer"]
    assert mailing["contact"]["mask"] == {"with": "hash", "always": False}
    assert origins(mailing["contact"]) == [("public.customers", "email", "copied", "hash")]
    assert origins(mailing["label"]) == [
        ("public.customers", "name", "computed", None),
        ("public.customers", "town", "computed", None),
    ]
    assert origins(tables["shop.spend"]["total"]) == [("public.orders", "amount", "computed", None)]
    assert mailing["label"]["not_derived"] is None
    assert mailing["n"]["not_derived"]
    for file in (project.path / "martsync-docs").iterdir():
        for secret in (PASSWORD, "exempt@", "ada@", "a-long-key"):
            assert secret not in file.read_text()


def test_the_page_needs_no_server_and_can_be_searched(project, shop, browser):
    project.sync()
    project.run("docs", "site").expect(0)
    page = (project.path / "site/index.html").as_uri()

    browser.open(page, until="One row for each customer.")
    browser.type("#search", "PARCELS go")
    assert browser.texts("tbody .name") == ["mart.dim_customer.city", "shop.customers.city"]

    browser.click("tbody a", "mart.dim_customer")
    browser.wait_for("mart.dim_customer", "h1")
    assert browser.texts(".origin details[open] li > a") == ["shop.customers.city"]
    browser.click(".origin a", "mart.mailing.label")
    browser.wait_for("Not derived")
    assert "shop: public.customers.town" in browser.text(".origin details[open]")

    browser.click("aside a", "<script>")
    browser.wait_for("shop.<script>", "h1")
    assert browser.texts(".lead, td .name") == [SCRIPT, SCRIPT]
    browser.click("nav a", "Lineage")
    browser.wait_for("shop.<script>", ".graph title")

    assert browser.texts("main script") == []
    assert {url for url in browser.requests if not url.startswith("data:")} == {page}
    assert browser.complaints == []


@pytest.mark.sources("mysql", "duckdb")
def test_comments_are_carried_over(project, source):
    if source.engine == "mysql":
        source.sql("create table notes (id int comment 'Its number.') comment 'Jottings.'")
    else:
        source.sql("""
            create table notes (id int);
            comment on table notes is 'Jottings.';
            comment on column notes.id is 'Its number.'""")
    project.sync()

    notes = dictionary(project)["shop.notes"]

    assert (notes["description"], notes["id"]["description"]) == ("Jottings.", "Its number.")


@pytest.mark.sources("sqlite")
def test_it_says_when_a_source_is_silent_and_replaces_only_its_own_files(project, source):
    source.sql("create table notes (id int)")
    project.sync()
    project.write("mine", "www/index.html")

    assert "did not write it" in project.run("docs", "www").expect(2).stderr
    assert (project.path / "www/index.html").read_text() == "mine"
    dictionary(project)
    source.path.unlink()
    assert "shop.notes" in dictionary(project, status=1)


def test_openlineage_gets_a_start_and_an_end_for_each_table_that_a_run_wrote(
    project, source, shop, webhook
):
    project.settings["openlineage"] = {"url": webhook.url, "token": "its-token"}
    project.configure(TABLES)
    project.sync()
    events = {(it["job"]["name"], it["eventType"]): it for it in webhook.posts}
    start, end = events["shop.customers", "START"], events["shop.customers", "COMPLETE"]
    [read], [written] = end["inputs"], end["outputs"]

    assert len(events) == len(webhook.posts) == 12
    assert UUID(start["run"]["runId"]) == UUID(end["run"]["runId"])
    assert len({it["run"]["runId"] for it in webhook.posts}) == 6
    assert webhook.headers[0]["Authorization"] == "Bearer its-token"
    assert read["namespace"].startswith("postgres://127.0.0.1:")
    assert read["name"].endswith(".public.customers")
    [email] = written["facets"]["columnLineage"]["fields"]["email"]["inputFields"]
    assert (email["name"], email["transformations"][0]["masking"]) == (read["name"], True)
    assert events["mart.dim_customer", "COMPLETE"]["inputs"][0]["name"] == written["name"]
    assert PASSWORD not in json.dumps(webhook.posts)

    webhook.posts.clear()
    project.sync()
    assert webhook.posts == []
    source.sql("delete from customers")
    project.failed_sync()
    [failure] = [it for it in webhook.posts[1::2] if it["job"]["name"] == "shop.customers"]
    assert failure["eventType"] == "FAIL"
    assert "refused to delete" in failure["run"]["facets"]["errorMessage"]["message"]
    webhook.status = 500
    assert "OpenLineage" in project.sync("--allow-deletes").stderr

    webhook.status = 200
    webhook.posts.clear()
    source.sql("insert into orders values (1, 1, 5)")
    project.settings |= {"serve": LISTEN, "schedules": [{"every": "1h"}]}
    project.configure(TABLES)
    with Serve(project):
        wait_until(lambda: len(webhook.posts) == 4, "serve sends the events of two tables")
