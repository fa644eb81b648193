"""The examples, run as their pages say, and a star on a public database."""

import os
import re
import shutil
import subprocess
from decimal import Decimal

import pytest

from tests.harness.run import BINARY, REPOSITORY

CHINOOK = REPOSITORY.parent / "shared/data/chinook/Chinook_Sqlite.sqlite"


def follow_the_page(name, folder, warehouse):
    shutil.copytree(REPOSITORY / "examples" / name, folder.path, dirs_exist_ok=True)
    [commands] = re.findall(r"```sh\n(.*?)```", (folder.path / "README.md").read_text(), re.DOTALL)
    env = {"PATH": f"{BINARY.parent}:{os.defpath}", "WAREHOUSE_URL": warehouse.url}
    subprocess.run(["sh", "-ec", commands], cwd=folder.path, env=env, check=True)


@pytest.mark.warehouses("duckdb", "postgres")
def test_the_star(folder, warehouse):
    follow_the_page("star", folder, warehouse)

    by_city = "select city, sum(amount) from mart.sales_by_city group by city order by city"
    assert warehouse.rows(by_city) == [("Lisbon", 25), ("Osaka", 280)]
    assert warehouse.rows("""
        select f.id, p.plan, p.level from mart.fact_sales f
        join mart.dim_profile p using (profile_key) where profile_key <> -1""") == [
        (4, "free", "gold")
    ]
    assert warehouse.value("select count(*) from mart.dim_customer where id = 1") == 2


@pytest.mark.warehouses("duckdb", "postgres")
def test_the_entity(folder, warehouse):
    follow_the_page("entity", folder, warehouse)

    assert warehouse.rows("select id, name, grams, price from ods.widgets order by id") == [
        (1, "BOLT", 12, None),
        (2, "Hex nut", None, Decimal("0.15")),
        (3, "Washer", None, Decimal("0.05")),
    ]


@pytest.mark.skipif(not CHINOOK.exists(), reason="the sample databases are not in ../shared/data")
@pytest.mark.sources("sqlite")
@pytest.mark.warehouses("duckdb", "postgres", "sqlserver")
def test_chinooks_star_adds_up(mart, source, warehouse):
    shutil.copyfile(CHINOOK, source.path)
    mart.define(
        dim_date={"kind": "calendar", "start": "2021-01-01", "end": "2025-12-31"},
        dim_customer={
            "kind": "dimension",
            "sql": 'select "CustomerId", "LastName", "Country" from shop."Customer"',
            "key": "CustomerId",
            "track": "Country",
        },
        dim_track={
            "kind": "dimension",
            "sql": """select t."TrackId", t."Name", g."Name" as genre
                from shop."Track" t left join shop."Genre" g on g."GenreId" = t."GenreId" """,
            "key": "TrackId",
        },
        sales={
            "kind": "fact",
            "sql": """select "InvoiceLineId", "CustomerId", "TrackId", "InvoiceDate",
                    "UnitPrice" * "Quantity" as amount
                from shop."InvoiceLine" l
                join shop."Invoice" i on i."InvoiceId" = l."InvoiceId" """,
            "key": "InvoiceLineId",
            "time": "InvoiceDate",
            "dimensions": {
                "customer_key": {"dimension": "mart.dim_customer", "by": "CustomerId"},
                "track_key": {"dimension": "mart.dim_track", "by": "TrackId"},
                "date_key": {"dimension": "mart.dim_date", "by": "InvoiceDate"},
            },
        },
        report={
            "sql": """select c."Country", t.genre, d.year, sum(amount) as amount from mart.sales s
                join mart.dim_customer c on c.customer_key = s.customer_key
                join mart.dim_track t on t.track_key = s.track_key
                join mart.dim_date d on d.date_key = s.date_key
                group by c."Country", t.genre, d.year"""
        },
    )
    mart.project.configure(include=["Customer", "Track", "Genre", "Invoice", "InvoiceLine"])
    total = "select sum(amount) from mart.report where year is not null and genre is not null"

    mart.sync()
    assert warehouse.value(total) == Decimal("2328.60")

    source.sql("""
        update "Genre" set "Name" = 'Swing' where "Name" = 'Jazz';
        update "Invoice" set "CustomerId" = 1 where "InvoiceId" < 9;
        delete from "InvoiceLine" where "InvoiceLineId" = 1""")
    assert mart.sync()["report"].method == "incremental"
    assert warehouse.value(total) == Decimal("2327.61")
    mart.assert_equal_to_sql("report")
