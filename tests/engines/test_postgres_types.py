"""Every PostgreSQL type arrives exactly, or its table fails and says where."""

import re

import pytest

from tests.harness.database import quote
from tests.harness.postgres_database import PostgresDatabase
from tests.harness.postgres_types import FAMILIES, USER_TYPES
from tests.harness.shop import create_orders

pytestmark = pytest.mark.sources("postgres")


def table_of(case):
    return re.sub(r"\W+", "_", case.type.replace("[]", " array")).strip("_")


def create_tables(source, cases):
    """For each type, a table with a key and a bag that has every value twice."""
    source.sql(USER_TYPES)
    for case in cases:
        table = table_of(case)
        source.sql(f"create table {quote(table)} (id integer primary key, v {case.type})")
        source.insert(table, enumerate([*case.values, None]))
        source.sql(f"create table {table}_bag as select v from {quote(table)}, (values (1), (2)) n")


def change_tables(source, cases):
    """Each row takes the next row's value, so neighbours that only look alike must be told apart.

    Each bag trades one copy of its first value for a third copy of its second.
    """
    script = ""
    for case in cases:
        table, bag = quote(table_of(case)), f"{table_of(case)}_bag"
        script += f"""
            delete from {bag} where ctid = (select min(ctid) from {bag});
            insert into {bag} select v from {table} where id = 1;
            update {table} t set v = next.v from {table} next
            where next.id = (t.id + 1) % {len(case.values) + 1};"""
    source.sql(script)


@pytest.mark.parametrize("family", FAMILIES)
def test_values_arrive_and_change_exactly(project, source, warehouse, family):
    cases = [case for case in FAMILIES[family] if case.since <= source.server.version]
    create_tables(source, cases)

    project.sync()

    project.assert_exact()
    wanted = {table_of(case): type_ for case in cases if (type_ := case.type_in(warehouse.engine))}
    assert {table: warehouse.columns(f"shop.{table}")["v"].type for table in wanted} == wanted

    for way in ("auto", "compare", "compare in memory"):
        if way == "compare in memory":
            project.hold_small_tables()
        if way != "auto":
            project.configure({"shop.*": {"changes": "compare"}})
            assert {table.status for table in project.sync().tables.values()} == {"unchanged"}
        change_tables(source, cases)

        report = project.sync()

        project.assert_exact()
        updated = {case.type: report[table_of(case)].updated for case in cases}
        assert updated == {case.type: len(case.values) + 1 for case in cases}


@pytest.mark.warehouses("duckdb")
def test_an_equal_interval_arrives_in_a_table_that_is_updated_in_place(project, source, warehouse):
    source.sql("""
        create table terms (id integer primary key, term interval);
        insert into terms values (1, '1 month'), (2, '0'), (3, '1 day')""")
    project.sync()
    warehouse.sql("alter table shop.terms add column note text")
    source.sql("""
        update terms set term = (array['30 days', '1 day -24 hours', '2 days'])[id]::interval""")

    project.sync()

    assert warehouse.rows("select term::text from shop.terms order by id") == [
        ("30 days",),
        ("1 day -24:00:00",),
        ("2 days",),
    ]


@pytest.mark.warehouses("duckdb")
def test_a_value_larger_than_the_usual_memory_arrives(project, source, warehouse):
    source.sql("create table notes as select repeat('x', 70000000) as body")
    project.sync()
    assert warehouse.value("select strlen(body) from shop.notes") == 70_000_000


def test_the_databases_own_settings_do_not_change_a_value(project, source):
    source.sql("""
        create type reading as (at timestamptz, took interval, level float8, raw bytea);
        create table readings (id int primary key, at timestamptz, days daterange, whole reading);
        insert into readings select n, '2024-03-04 05:06+00', '[2024-03-04,2024-04-03)',
            ('2024-03-04 05:06+00', '-1 day -02:00', 0.1::float8 + 0.2, 'é')::reading
        from generate_series(1, 2000) n;
        alter database shop set timezone = 'Asia/Kathmandu';
        alter database shop set datestyle = 'SQL, DMY';
        alter database shop set intervalstyle = 'sql_standard';
        alter database shop set extra_float_digits = -5;
        alter database shop set bytea_output = 'escape';
        alter database shop set client_encoding = 'LATIN1';
        alter database shop set standard_conforming_strings = off;
        alter database shop set search_path = ''""")
    project.split_tables()
    project.env |= {"TZ": "America/St_Johns", "PGTZ": "Pacific/Auckland"}

    project.sync()

    project.assert_exact()


def test_text_in_another_encoding_arrives_as_the_same_letters(project, postgres_server):
    options = "template template0 encoding 'LATIN1' locale 'C'"
    project.source = latin = PostgresDatabase.source(postgres_server, "latin", options)
    try:
        latin.sql("""
            create table "städte" (name text primary key, "größe" text[], facts jsonb);
            insert into "städte" values ('Köln', '{groß}', '"é"'), ('Åre', '{}', '1')""")
        project.configure()
        project.sync()
        project.assert_exact()
        latin.sql("""delete from "städte" where name = 'Åre'; update "städte" set facts = '"ü"'""")

        assert project.sync()["städte"].changes == (0, 1, 1)
        project.assert_exact()
    finally:
        latin.close()


@pytest.mark.parametrize(
    ("type_", "old", "new"),
    [("numeric", "1.0", "1.00"), ("interval", "1 day", "24 hours"), ("float8", "0", "-0")],
)
def test_a_key_that_changes_to_an_equal_value_shows_its_new_form(
    project, source, warehouse, type_, old, new
):
    if new == "-0" and not warehouse.as_warehouse.keeps_zero_sign:
        pytest.skip("this warehouse does not keep the sign of zero")
    source.sql(f"""
        create table marks (k {type_} primary key, n integer);
        insert into marks values ('{old}', 1), ('5', 2)""")
    project.sync()
    source.sql(f"update marks set k = '{new}' where n = 1")

    project.sync()

    project.assert_exact()


def test_zeros_of_both_signs_are_not_written_again_on_every_run(project, source, warehouse):
    source.sql("""
        create table zeros (id integer primary key, v float8);
        insert into zeros values (1, '0'), (2, '-0'), (3, '0')""")
    project.configure({"shop.zeros": {"changes": "compare"}})
    project.sync()

    assert project.sync()["zeros"].status == "unchanged"
    if warehouse.as_warehouse.keeps_zero_sign:
        project.assert_exact()


def test_keys_of_unusual_types_find_their_rows(project, source):
    source.sql("""
        create type mood as enum ('sad', 'glad');
        create table marks (
            a mood, b bytea, c inet, d timestamptz, e integer[], f numeric, g character(4),
            h float8, n integer, primary key (a, b, c, d, e, f, g, h));
        insert into marks select 'glad', '\\x00', '192.0.2.1', 'infinity', array[n, null], 1.50,
            'ab', 'NaN', n from generate_series(1, 3) n""")
    project.sync()
    source.sql("update marks set n = 9 where n = 1; delete from marks where n = 2")

    assert project.sync()["marks"].changes == (0, 1, 1)
    project.assert_exact()


@pytest.mark.warehouses("duckdb")
def test_an_array_is_nested_to_its_declared_depth(project, source, warehouse):
    source.sql("""
        create table grids (id integer primary key, v integer[][]);
        insert into grids values (1, '{{1,2},{3,NULL}}'), (2, '{}'), (3, null), (4, '{{5}}')""")

    project.sync()

    assert warehouse.columns("shop.grids")["v"].type == "INTEGER[][]"
    project.assert_exact()


@pytest.mark.parametrize("odd", ["{{1,2},{3,4}}", "[0:1]={1,2}"], ids=["depth", "lower_bound"])
def test_an_array_that_is_no_list_keeps_its_shape_on_any_run(project, source, odd):
    source.sql(f"""
        create table early (id integer primary key, v integer[]);
        create table late (id integer primary key, v integer[]);
        insert into early values (1, '{{1,2}}'), (2, '{odd}');
        insert into late values (1, '{{1,NULL}}')""")
    project.sync()
    project.assert_exact()
    source.sql(f"insert into late values (2, '{odd}')")

    project.sync()

    project.assert_exact()
    assert {table.status for table in project.sync().tables.values()} == {"unchanged"}


BEYOND_DUCKDB = [
    ("numeric(8,2)", "NaN"),
    ("numeric(8,2)[]", "{1,NaN}"),
    ("timestamp", "294276-12-31 23:59:59"),
    ("timestamptz", "294276-12-31 23:59:59+00"),
]


@pytest.mark.warehouses("duckdb")
@pytest.mark.parametrize(("type_", "value"), BEYOND_DUCKDB)
def test_a_value_that_duckdb_cannot_hold_fails_its_table_by_column_and_key(
    project, source, type_, value
):
    create_orders(source)
    source.sql(f"""
        create table late (id integer primary key, reading {type_});
        insert into late values (1, null)""")
    project.sync()
    source.sql(f"""
        insert into late values (4711, '{value}');
        create table early (like late including all);
        insert into early table late;
        update orders set amount = 0""")

    report = project.failed_sync()

    for table in ("early", "late"):
        assert all(word in report[table].problem for word in (table, "reading", "4711"))
    assert project.copies() == ["shop.late", "shop.orders"]
    assert project.copy("late") == [(1, None)]
    project.assert_exact("orders")

    source.sql("update early set reading = null; update late set reading = null")
    project.sync()
    project.assert_exact()


@pytest.mark.warehouses("postgres")
def test_values_beyond_duckdb_reach_postgres(project, source):
    for at, (type_, value) in enumerate(BEYOND_DUCKDB):
        source.sql(f"create table t{at} as select 1 as id, '{value}'::{type_} as reading")

    project.sync()

    project.assert_exact()


def test_a_wider_type_is_followed_and_so_is_a_rewrite_of_its_values(project, source):
    source.sql("""
        create table prices (id integer primary key, net numeric(6, 2), code varchar(2), n integer);
        insert into prices values (1, 1.25, 'ab', 3), (2, 9999.99, null, 4)""")
    project.sync()

    for change in (
        "alter net type numeric(12, 4); update prices set net = 1.2345 where id = 1",
        "alter n type integer using n * 100",
        "alter code type varchar(9); update prices set code = 'abcdefghi' where id = 2",
        "alter id type bigint; insert into prices values (5000000000, 0, '', 0)",
        "alter net type numeric; update prices set net = 1e50 where id = 2",
    ):
        source.sql(f"alter table prices {change}")

        project.sync()

        project.assert_exact()
