"""Public sample databases arrive value for value with default settings, and stay that way."""

import re
import shutil
import subprocess
from decimal import Decimal

import pytest

from tests.harness.run import REPOSITORY

DATA = REPOSITORY.parent / "shared/data"

pytestmark = pytest.mark.skipif(
    not DATA.is_dir(), reason="the sample databases are not in ../shared/data"
)


def load(source, script):
    psql = [source.server.bin_dir / "psql", "-Xq", "-v", "ON_ERROR_STOP=1", source.client_url]
    subprocess.run(psql, input=script, stdout=subprocess.DEVNULL, check=True)


def assert_follows(project, changed):
    report = project.sync()
    project.assert_exact()
    synced = [name for name, table in report.tables.items() if table.status == "synced"]
    assert sorted(synced) == [f"shop.{table}" for table in changed]
    assert {table.status for table in project.sync().tables.values()} == {"unchanged"}
    project.report("verify")


@pytest.mark.sources("postgres")
def test_pagila_arrives_and_follows_changes_of_every_kind(project, source):
    for script in ("pagila-schema.sql", "pagila-data.sql"):
        load(source, (DATA / "pagila" / script).read_bytes())
    project.split_tables()

    report = project.sync()

    assert (len(report.tables), report["payment"].rows) == (15, 16_049)
    project.assert_exact()

    # The change of a category's key cascades to 6% of the keys of film_category.
    project.configure({"shop.film_category": {"max_deletes": "10%"}})
    source.sql("""
        insert into actor (first_name, last_name) values ('ZOË', 'O''NEILL');
        update category set category_id = 99 where category_id = 1;
        update customer set email = null where customer_id % 50 = 0;
        update film set rating = 'NC-17', special_features = '{"Director''s, Cut",NULL}',
            title = title || ' II', rental_rate = 0.5 where film_id <= 20;
        delete from film_actor where actor_id = 1;
        update payment set payment_date = '2022-02-15' where payment_id % 400 = 0;
        delete from payment where customer_id = 5;
        update staff set picture = '\\x00ff' where staff_id = 1""")
    changed = ["actor", "category", "customer", "film", "film_actor", "film_category", "payment"]
    assert_follows(project, [*changed, "staff"])

    source.sql("""
        alter type mpaa_rating rename value 'PG' to 'Parental Guidance';
        alter table language add column spoken boolean default true""")
    assert_follows(project, ["film", "language"])


@pytest.mark.sources("postgres")
def test_pagilas_views_arrive(project, source):
    for script in ("pagila-schema.sql", "pagila-data.sql"):
        load(source, (DATA / "pagila" / script).read_bytes())
    source.sql("analyze")
    views = ["customer_list", "sales_by_film_category", "sales_by_store", "staff_list"]
    project.configure(include=views)

    project.sync()

    project.assert_exact(*views)


@pytest.mark.sources("postgres")
@pytest.mark.warehouses("duckdb", "postgres", "sqlserver")
def test_chinook_on_postgres_arrives_and_follows_changes(project, source, warehouse):
    # The script begins by making a database of its own.
    script = (DATA / "chinook/Chinook_PostgreSql.sql").read_bytes()
    load(source, script.split(b"\\c chinook;")[1])

    report = project.sync()

    assert sum(table.rows for table in report.tables.values()) == 15_607
    assert warehouse.value("select sum(total) from shop.invoice") == Decimal("2328.60")
    project.assert_exact()

    source.sql("""
        insert into artist values (1000, 'Sigur Rós');
        update invoice set total = total + 0.01, invoice_date = '2030-01-01 12:30:00.5'
            where invoice_id <= 10;
        delete from invoice_line where invoice_id = 12;
        update playlist_track set playlist_id = 2 where playlist_id = 18;
        update track set composer = null, name = lower(name) where album_id = 1;
        alter table genre add column loud boolean default false""")
    changed = ["artist", "genre", "invoice", "invoice_line", "playlist_track", "track"]
    assert_follows(project, changed)


@pytest.mark.sources("sqlite")
@pytest.mark.warehouses("duckdb", "postgres", "sqlserver")
def test_chinook_on_sqlite_arrives_and_follows_changes(project, source, warehouse):
    shutil.copyfile(DATA / "chinook/Chinook_Sqlite.sqlite", source.path)

    report = project.sync()

    assert sum(table.rows for table in report.tables.values()) == 15_607
    assert warehouse.value('select sum("Total") from shop."Invoice"') == Decimal("2328.60")
    project.assert_exact()

    source.sql("""
        insert into Artist values (1000, 'Sigur Rós');
        update Invoice set Total = 0.07, InvoiceDate = '2030-01-01 12:30:00.500000'
            where InvoiceId <= 10;
        delete from InvoiceLine where InvoiceId = 12;
        update PlaylistTrack set PlaylistId = 2 where PlaylistId = 18;
        update Track set Composer = null, Bytes = 'unknown' where AlbumId = 1;
        alter table Genre add column Loud boolean default 0""")
    changed = ["Artist", "Genre", "Invoice", "InvoiceLine", "PlaylistTrack", "Track"]
    assert_follows(project, changed)


def follow_changes_to_chinook(project, source):
    """For the editions whose names are in Pascal case."""
    assert sum(table.rows for table in project.sync().tables.values()) == 15_607
    project.assert_exact()

    source.sql("""
        insert into Artist values (1000, 'Sigur Rós');
        update Invoice set Total = 0.07 where InvoiceId <= 10;
        delete from InvoiceLine where InvoiceId = 12;
        update PlaylistTrack set PlaylistId = 2 where PlaylistId = 18;
        update Track set Composer = null, Name = lower(Name) where AlbumId = 1""")
    assert_follows(project, ["Artist", "Invoice", "InvoiceLine", "PlaylistTrack", "Track"])


@pytest.mark.sources("sqlserver")
@pytest.mark.warehouses("duckdb", "postgres", "sqlserver")
def test_chinook_on_sql_server_arrives_and_follows_changes(project, source):
    # The script begins by making a database of its own.
    script = (DATA / "chinook/Chinook_SqlServer.sql").read_text("utf-8-sig")
    batches = re.split(r"^GO$", script.split("USE [Chinook];")[1], flags=re.MULTILINE)
    source.run(*filter(str.strip, batches))

    follow_changes_to_chinook(project, source)


@pytest.mark.sources("odbc_sqlite")
def test_chinook_through_odbc_arrives_and_follows_changes(project, source):
    shutil.copyfile(DATA / "chinook/Chinook_Sqlite.sqlite", source.path)

    follow_changes_to_chinook(project, source)


@pytest.mark.sources("mysql")
@pytest.mark.warehouses("duckdb", "postgres", "sqlserver")
def test_chinook_on_mysql_arrives_and_follows_changes(project, source):
    # The script begins by making a database of its own.
    script = (DATA / "chinook/Chinook_MySql.sql").read_text()
    source.native_sql(script.split("USE `Chinook`;")[1])

    follow_changes_to_chinook(project, source)
