"""What ODBC drivers would cut, round or leak arrives exactly, or not at all."""

from decimal import Decimal

import pytest

from tests.harness.postgres_database import PASSWORD
from tests.harness.shop import create_orders, noise

pytestmark = [pytest.mark.sources("odbc_postgres"), pytest.mark.warehouses("duckdb")]


def test_long_values_arrive_whole_from_the_middle_of_a_block(project, source):
    source.sql("create table files (id int primary key, name varchar(9), body text, data bytea)")
    lengths = [0, 254, 255, 256, 509, 510, 511, 1020, 1021, 4096, 300_000]
    rows = [("😀" * 9, "é😀" + noise(n, n) + "x" * (n % 2), b"\0\xff" * n) for n in lengths]
    source.insert("files", ((n, *rows[n % len(rows)]) for n in range(40)))

    project.sync()

    project.assert_exact()


def test_values_that_odbcs_own_types_would_bend_arrive_as_their_text(project, source, warehouse):
    source.sql("""
        create table odd (
            id int primary key, loose numeric, price numeric(8, 2), born date, seen timestamptz,
            ratio real, span interval, tags text[]);
        insert into odd values
            (1, 12345678901234567.8912345, 'NaN', '0044-03-15 BC', '2024-06-01 12:00:00.5+05:30',
                0.1, '1 day', '{a,NULL}'),
            (2, 1.00, 2.5, 'infinity', null, 3e38, '24 hours', null)""")

    project.sync()

    project.assert_exact()
    types = [column.type for column in warehouse.columns("shop.odd").values()]
    assert types[1:6] == ["VARCHAR"] * 3 + ["TIMESTAMP WITH TIME ZONE", "FLOAT"]


def test_an_error_in_one_table_does_not_stop_the_others(project, source):
    create_orders(source, 6000)
    source.sql("create view broken as select id, 1 / (5000 - id) as share from orders")
    project.configure(include=["broken", "orders"])

    report = project.failed_sync()

    assert "division by zero" in report["broken"].problem
    assert project.copies() == ["shop.orders"]
    project.assert_exact("orders")


def test_a_text_cursor_stays_text_where_a_backslash_escapes(project, source):
    source.sql(r"""
        create table notes (id int primary key, mark text);
        insert into notes values (1, 'a\');
        alter database shop set standard_conforming_strings = off""")
    project.configure({"shop.notes": {"changes": "cursor", "cursor": "mark"}})
    project.sync()
    source.insert("notes", [(2, "b")])

    notes = project.sync()["notes"]

    assert (notes.method, notes.changes) == ("cursor", (1, 0, 0))
    project.assert_exact()


def test_a_wrong_password_is_named_and_never_shown(folder, source):
    url = source.url.replace(PASSWORD, "not-the-one")

    result = folder.run("sync", "--from", url).expect(1)

    assert "Check the user and the password" in result.stderr
    assert "not-the-one" not in result.output


def test_init_moves_the_password_to_a_variable(folder, source):
    create_orders(source)

    folder.run("init", source.url).expect(0)

    assert "PWD=${SHOP_PWD}" in (folder.path / "martsync.yaml").read_text()
    assert folder.sync()["orders"].rows == 10


def test_a_missing_driver_says_how_to_list_them(folder):
    assert "odbcinst -q" in folder.run("sync", "--from", "odbc:Driver=None Such").expect(1).stderr


@pytest.mark.sources("odbc_sqlite")
def test_sqlites_reals_keep_every_digit_and_its_stray_cells_are_kept(project, source, warehouse):
    source.sql("""
        create table cells (id integer primary key, ratio real, n integer, price decimal(12, 6));
        insert into cells values (1, 0.1 + 0.2, 7, 0.000043), (2, 1e-300, '', 5)""")

    project.sync()

    project.assert_exact()
    assert warehouse.value("select sum(price) from shop.cells") == Decimal("5.000043")


@pytest.mark.sources("odbc_sqlite")
def test_half_a_surrogate_pair_fails_its_table_and_names_the_column(project, source):
    source.sql("""
        create table notes (id integer primary key, body text);
        insert into notes values (1, cast(x'61eda080' as text))""")

    assert "column body" in project.failed_sync()["notes"].problem
    assert project.copies() == []
