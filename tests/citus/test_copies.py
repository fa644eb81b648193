"""Copies that are sharded or on all machines, with each load pattern."""

from contextlib import closing

import pytest

from tests.harness.patterns import History, Lake, kept_copies
from tests.harness.postgres_database import PostgresDatabase
from tests.harness.project import Project
from tests.harness.shop import CHANGES, change_orders, create_orders

BY_ID = {"distribute_by": "id"}
either_way = pytest.mark.parametrize("by", ["id", "all"])


def test_rows_and_their_staging_are_on_the_workers(project, shop, citus):
    create_orders(shop, 2000)
    create_orders(shop, table="refunds")
    shop.sql("create table notes (note text); insert into notes values ('a'), ('a'), ('b')")
    project.configure({"shop.*": BY_ID, "shop.refunds": {"distribute_by": "all"}})
    project.split_tables()
    project.sync()

    assert citus.distributions() == {"shop.orders": "id", "shop.refunds": "all"}
    assert min(citus.rows_on_workers("shop.orders")) > 0
    assert sum(citus.rows_on_workers("shop.orders")) == 2000
    assert "Citus" in project.run("check").expect(0).output

    citus.sql("select alter_distributed_table('shop.orders', shard_count => 3)")
    change_orders(shop)
    with project.sync_paused_at("before_publish") as run:
        beside_orders = citus.rows("""
            select colocationid = (select colocationid from pg_dist_partition
                                   where logicalrelid = 'shop.orders'::regclass)
            from pg_class left join pg_dist_partition on logicalrelid = oid
            where relnamespace = 'martsync_staging'::regnamespace and relkind = 'r'""")
        assert run.finish().expect(0)["orders"].changes == CHANGES

    assert set(beside_orders) == {(True,)}
    assert project.copies() == ["shop.notes", "shop.orders", "shop.refunds"]
    project.assert_exact()


@either_way
def test_history_reloads_and_rollbacks(project, shop, citus, by):
    create_orders(shop)
    project.configure({"shop.orders": {"distribute_by": by, "history": True, "lake": "lake"}})
    states = []
    for options in ([], [], ["--full"]):
        change_orders(shop)
        project.sync(*options)
        states.append(shop.contents("orders"))
    [kept] = kept_copies(citus, "orders")
    assert citus.distributions() == dict.fromkeys(["shop.orders", "shop.orders__history", kept], by)

    project.report("rollback", "shop.orders")
    assert project.copy("orders") == states[1]
    project.sync()

    project.assert_exact()
    assert History(citus, "orders", "id, item, amount").states() == [*states, *states[1:]]
    assert Lake(project, "orders").replayed("id, item, amount") == states[2]


@either_way
def test_soft_deletes_by_a_key_that_may_be_null(project, shop, citus, by):
    shop.sql("""
        create table lines (id text, line integer, n integer);
        insert into lines values ('a', null, 1), ('a', 1, 2), ('b', 1, 3)""")
    settings = {"distribute_by": by, "key": ["id", "line"], "deletes": "soft"}
    project.configure({"shop.lines": settings})
    project.sync()
    shop.sql("delete from lines where n < 3; update lines set n = 4")
    assert project.sync()["lines"].changes == (0, 1, 2)
    shop.sql("insert into lines values ('a', null, 5)")
    assert project.sync("--full")["lines"].changes == (1, 0, 0)
    project.report("rollback", "shop.lines")
    assert citus.value("select count(_deleted_at) from shop.lines") == 2
    project.sync()

    rows = citus.rows("select id, line, n, _deleted_at is null from shop.lines order by n")
    assert rows == [("a", 1, 2, False), ("b", 1, 4, True), ("a", None, 5, True)]


def test_a_table_with_no_key_can_be_on_all_machines(project, shop):
    shop.sql("""
        create table notes (note text, at timestamptz);
        insert into notes select 'a', '2026-01-01' from generate_series(1, 3)""")
    project.configure({"shop.notes": {"distribute_by": "all"}})
    project.sync()
    shop.sql("delete from notes where ctid = '(0,1)'; insert into notes values ('b', null)")
    project.sync()
    project.assert_exact()


@pytest.mark.parametrize("changes", ["compare", "cursor"])
def test_other_ways_of_finding_changes(project, shop, changes):
    create_orders(shop)
    cursor = {"cursor": "amount"} if changes == "cursor" else {}
    project.configure({"shop.orders": {**BY_ID, "changes": changes, **cursor}})
    project.sync()
    change_orders(shop)
    assert project.sync()["orders"].changes == CHANGES
    project.assert_exact()


def test_verify_finds_damage_on_the_workers_and_repairs_it(project, shop, citus):
    create_orders(shop)
    project.configure({"shop.orders": BY_ID})
    project.sync()
    project.report("verify")
    citus.sql("""
        update shop.orders set amount = 0 where id = 2; delete from shop.orders where id = 3;
        insert into shop.orders values (99, 'stray', 1)""")

    verdict = project.report("verify", status=1)["orders"]
    project.report("verify", "--repair")

    assert (verdict.missing, verdict.different, verdict.extra) == (1, 1, 1)
    project.assert_exact()


def test_columns_and_keys_drift(project, shop, citus):
    create_orders(shop)
    project.configure({"shop.orders": {**BY_ID, "history": True}})
    project.sync()
    citus.sql("create view shop.amounts as select id, amount from shop.orders")
    project.sync("--full")
    for statement in (
        "add column due date default '2026-01-01', alter column amount type bigint",
        "drop constraint orders_pkey, add primary key (id, amount)",
        "rename column id to number",
    ):
        shop.sql(f"alter table orders {statement}; update orders set item = item || '!'")
        if "number" in statement:
            project.configure({"shop.orders": {"distribute_by": "number", "history": True}})
        project.sync()
        project.assert_exact()

    assert set(citus.distributions().values()) == {"number"}
    assert citus.value("select count(*) from shop.orders__history") == 40


@either_way
def test_a_later_mask_reaches_the_workers(project, shop, citus, by):
    shop.sql("""
        create table people (id integer primary key, born timestamptz, name text);
        insert into people select n, '2000-01-01', 'secret' from generate_series(1, 9) n""")
    settings = {"distribute_by": by, "history": True}
    project.configure({"shop.people": settings})
    project.sync()
    shop.sql("delete from people where id = 1")
    project.sync()

    mask = {"name": {"with": "redact", "when": "born is not null"}}
    project.configure({"shop.people": {**settings, "mask": mask}})
    project.sync()

    for table in ("shop.people", "shop.people__history"):
        assert citus.value(f"select count(*) from {table} where name = 'secret'") == 0
    assert citus.value("select count(distinct id) from shop.people__history") == 9


@pytest.mark.parametrize("parent", [BY_ID, {"distribute_by": "all"}, {}], ids=str)
def test_references_are_checked(project, shop, parent):
    create_orders(shop)
    shop.sql("""
        create table lines (id integer, line integer, other integer, primary key (id, line));
        insert into lines values (1, 1, 2), (3, 1, 4)""")
    references = {"id": "shop.orders", "other": "shop.orders"}
    project.configure({"shop.orders": parent, "shop.lines": {**BY_ID, "references": references}})
    project.sync()
    for row in ("77, 1, 1", "1, 2, 77"):
        shop.sql(f"insert into lines values ({row})")
        assert "1 orphan" in project.failed_sync()["lines"].problem
        shop.sql("delete from lines where 77 in (id, other)")
    project.sync()
    project.assert_exact()


def test_a_local_copy_moves_to_the_workers_with_its_history(project, shop, citus):
    create_orders(shop)
    project.configure({"shop.orders": {"history": True}})
    project.sync()
    before = shop.contents("orders")
    change_orders(shop)
    project.configure({"shop.orders": {"history": True, **BY_ID}})
    project.report("plan")
    assert citus.distributions() == {}

    assert project.sync()["orders"].changes == CHANGES

    assert citus.distributions() == {"shop.orders": "id", "shop.orders__history": "id"}
    assert citus.value("select pg_relation_size('shop.orders')") == 0
    states = History(citus, "orders", "id, item, amount").states()
    assert states == [before, shop.contents("orders")]


def test_what_cannot_be_distributed_is_refused(project, shop, citus):
    shop.sql("""
        create table loose (id integer primary key, n integer);
        create table bag (n integer);
        create table floats (n float primary key);
        create table nulls (n integer); insert into nulls values (null)""")
    by_n = {"distribute_by": "n"}
    tables = {f"shop.{name}": by_n for name in ("loose", "bag", "floats")}
    project.configure({**tables, "shop.nulls": {**by_n, "key": ["n"]}})

    report = project.failed_sync()

    assert "not in its key (id)" in report["loose"].problem
    assert "has no key" in report["bag"].problem
    assert "double precision" in report["floats"].problem
    assert "NULL in the column that it is distributed by" in report["nulls"].problem
    assert project.copies() == []
    project.configure({"shop.loose": {"distribute_by": "idd"}})
    assert "no column idd" in project.run("sync").expect(2).output


def test_the_column_to_shard_by_changes_only_on_one_machine(project, shop, citus):
    shop.sql(
        "create table t (id integer, n integer, primary key (id, n)); insert into t values (1, 2)"
    )
    project.settings["mask_key"] = "k" * 32
    project.configure({"shop.t": BY_ID})
    project.sync()
    for settings, words in (
        ({"distribute_by": "n"}, "is sharded by id, and the project wants it sharded by n"),
        ({}, "wants it on one machine"),
        ({**BY_ID, "mask": {"id": "hash"}}, "shop.t is sharded by it"),
    ):
        project.configure({"shop.t": settings} if settings else None)
        assert words in project.failed_sync()["t"].problem
    project.configure({"shop.t": BY_ID})
    shop.sql("alter table t alter column id type bigint")
    problem = project.failed_sync()["t"].problem
    assert "id becomes bigint" in problem
    assert "undistribute_table('shop.t')" in problem

    citus.sql("select undistribute_table('shop.t')")
    project.sync()
    project.sync()

    assert citus.distributions() == {"shop.t": "id"}
    assert citus.columns("shop.t")["id"].type == "bigint"
    project.assert_exact()


def test_a_sharded_table_can_be_a_source(project, shop, citus, postgres_server, tmp_path):
    create_orders(shop)
    project.configure({"shop.orders": BY_ID})
    project.sync()
    (tmp_path / "onward").mkdir()
    with closing(PostgresDatabase.warehouse(postgres_server)) as datamart:
        onward = Project(tmp_path / "onward", citus, datamart)
        onward.configure(include=["shop.orders"])
        onward.sync()
        change_orders(shop)
        project.sync()

        report = onward.sync()["shop.orders"]

        assert (report.method, report.changes) == ("compare", CHANGES)
        assert datamart.contents("shop_shop.orders") == shop.contents("orders")
        onward.configure({"shop.*": {"changes": "trigger"}}, include=["shop.orders"])
        assert "distributed" in onward.failed_sync()["shop.orders"].problem
