"""What is PostgreSQL's own in following its log or triggers."""

import re
import shutil
import subprocess
from contextlib import closing
from itertools import chain

import psycopg
import pytest

from tests.following.feeds import FollowingProject, PostgresLog, PostgresTriggers, logged_server
from tests.following.stories import followed, one_warehouse
from tests.harness.postgres_database import PASSWORD, PostgresDatabase
from tests.harness.postgres_types import FAMILIES, USER_TYPES
from tests.harness.shop import CHANGES, add_orders, change_orders, create_orders
from tests.harness.waiting import wait_until

pytestmark = pytest.mark.feeds("postgres_log", "postgres_trigger")
log_only = pytest.mark.feeds("postgres_log")


@log_only
def test_a_row_of_any_type_is_the_same_from_the_log_as_from_a_snapshot(project, feed, shop):
    """One table for each type, since one that only the server can print speaks for its table."""
    known = [case for case in chain(*FAMILIES.values()) if case.since <= shop.server.version]
    cases = {f"t{n}": case for n, case in enumerate(known)}
    cases["generated"] = FAMILIES["numbers"][2]
    numbers = ["0", "0.00", "-0.00001", "10000", "1e8", "0.5000", "-9999.99990", "10001.0001"]
    shop.sql(USER_TYPES)
    shop.sql(
        "".join(f"create table {t} (id int primary key, v {c.type});" for t, c in cases.items())
    )
    shop.sql("""
        alter table generated add twice bigint generated always as (v::bigint * 2) stored;
        create table numbers (id numeric primary key, v numeric)""")
    project.sync()

    for table, case in cases.items():
        shop.insert(table, enumerate([*case.values, None]))
    shop.insert("numbers", enumerate(numbers))
    report = project.sync()

    assert {(t.method, tuple(t.told("heal"))) for t in report.tables.values()} == {("log", ())}
    assert all(table.inserted > 0 for table in report.tables.values())
    project.report("verify")


@one_warehouse
def test_keys_of_any_type_are_found_again_whatever_the_writers_settings(project, shop):
    shop.sql("""
        create type mood as enum ('sad', 'so so');
        create table odd (day date, x float8, span interval, code char(4), host inet, m mood,
            n integer, primary key (day, x, span, code, host, m));
        insert into odd select '2024-02-03', 0.1::float8 + 0.2, '-1 day -2 hours', 'a', '192.0.2.1',
            m, 0 from unnest(enum_range(null::mood)) m""")
    project.sync()

    shop.sql("""
        set datestyle = 'SQL, DMY'; set extra_float_digits = -5; set intervalstyle = sql_standard;
        update odd set n = 1 where m = 'sad'; delete from odd where m = 'so so'""")

    assert followed(project, "odd") == (0, 1, 1)
    project.assert_exact()


@one_warehouse
def test_a_transaction_counts_when_it_commits_not_when_it_began(project, shop):
    create_orders(shop)
    project.sync()

    with closing(shop.connect()) as slow:
        slow.execute("begin; update orders set amount = 100 where id = 1")
        shop.sql("update orders set amount = 200 where id = 2")
        assert followed(project) == (0, 1, 0)
        slow.execute("commit")

    assert followed(project) == (0, 1, 0)
    project.assert_exact()


@log_only
@one_warehouse
def test_a_commit_that_is_logged_but_not_yet_visible_is_neither_early_nor_lost(project, feed, shop):
    """It waits for a synchronous standby that never comes."""
    create_orders(shop)
    project.sync()

    def set_standby(name):
        with psycopg.connect(shop.client_url, autocommit=True) as admin:
            admin.execute(f"alter system set synchronous_standby_names = '{name}'")
            admin.execute("select pg_reload_conf()")
        wait_until(lambda: shop.value("show synchronous_standby_names") == name, "it is reloaded")

    shop.sql("alter database shop set synchronous_commit = local")
    with closing(shop.connect()) as waiting:
        set_standby("absent")
        try:
            waiting.pgconn.send_query(
                b"set synchronous_commit = on; delete from orders where id = 1"
            )
            query = "select count(*) from pg_stat_activity where wait_event = 'SyncRep'"
            with psycopg.connect(shop.client_url, autocommit=True) as admin:
                wait_until(lambda: admin.execute(query).fetchone() == (1,), "the commit waits")
            shop.sql("update orders set amount = 200 where id = 2")
            assert followed(project) == (0, 1, 0)
            assert project.sync("--full")["orders"].rows == 10
        finally:
            set_standby("")
        wait_until(lambda: shop.value("select count(*) from orders") == 9, "the commit shows")

    assert followed(project) == (0, 0, 1)


@one_warehouse
def test_keys_that_swap_under_a_deferred_constraint_both_stay(project, shop):
    shop.sql("""
        create table seats (id integer primary key deferrable, who text);
        insert into seats values (1, 'a'), (2, 'b')""")
    project.sync()

    shop.sql("update seats set id = 3 - id")

    assert followed(project, "seats") == (0, 2, 0)
    project.assert_exact()


@one_warehouse
def test_partitions_are_followed_as_they_come_and_go(project, shop):
    shop.sql("""
        create table sales (id integer, part integer, note text, primary key (id, part))
            partition by list (part);
        create table one partition of sales for values in (1);
        create table two (note text, part integer not null, id integer not null);
        alter table sales attach partition two for values in (2);
        insert into sales values (1, 1, 'a'), (2, 2, 'b'), (3, 2, 'c')""")
    project.configure(include=["sales"])
    project.sync()

    shop.sql("update sales set part = 2 where id = 1; update two set note = 'direct' where id = 2")
    assert followed(project, "sales") == (1, 1, 1)

    for unseen in (
        "create table three partition of sales for values in (3); insert into sales values (4, 3)",
        """alter table sales detach partition three; update three set note = 'apart';
           alter table sales attach partition three for values in (3)""",
        "truncate three",
    ):
        shop.sql(unseen)
        assert project.sync()["sales"].method == "compare"
        project.assert_exact("sales")

    shop.sql("insert into sales values (5, 3)")
    assert followed(project, "sales") == (1, 0, 0)


@one_warehouse
def test_an_alter_that_computes_a_column_anew_is_noticed(project, shop):
    create_orders(shop)
    project.sync()

    shop.sql("alter table orders alter amount type integer using amount * 100")

    assert "rewritten" in project.sync()["orders"].told("heal")[0]
    project.assert_exact()


@one_warehouse
def test_the_applications_writes_go_on_whatever_it_does_to_its_tables(project, feed, shop):
    create_orders(shop)
    shop.sql("""
        create table visits (part integer) partition by list (part);
        create table one partition of visits for values in (1);
        insert into visits values (1);
        grant all on orders to clerk""")
    project.sync()

    with psycopg.connect(feed.server.url("shop", "clerk", PASSWORD), autocommit=True) as clerk:
        clerk.execute("update orders set amount = 0 where id = 1")
    feed.as_superuser("set session_replication_role = replica; delete from orders where id = 2")
    assert followed(project) == (0, 1, 1)

    shop.sql("""
        create table two partition of visits for values in (2);
        update visits set part = 2; update visits set part = part;
        alter table orders rename id to number; update orders set amount = 1;
        alter table orders rename number to id""")
    project.sync()
    project.assert_exact()


@one_warehouse
def test_setting_up_gives_way_to_a_long_transaction(project, shop):
    create_orders(shop)
    project.configure(retry={"attempts": 1})
    project.env["MARTSYNC_LOCK_WAIT"] = "1"
    project.sync()
    create_orders(shop, table="refunds")

    with closing(shop.connect()) as slow:
        slow.execute("begin; delete from refunds where id = 1")
        assert "long transaction" in project.failed_sync()["refunds"].problem
        slow.execute("commit")

    project.sync()
    change_orders(shop, "refunds")
    assert followed(project, "refunds") == CHANGES
    project.assert_exact()


@log_only
@one_warehouse
def test_idle_tables_do_not_pile_up_the_log(project, shop):
    create_orders(shop)
    project.configure(include=["orders"])
    project.sync()

    create_orders(shop, 5000, "busy")
    written = shop.value("select pg_current_wal_lsn()")
    assert followed(project) == (0, 0, 0)

    passed = f"select confirmed_flush_lsn >= '{written}' from pg_replication_slots"
    wait_until(lambda: shop.value(passed), "the slot has moved on")


@log_only
@one_warehouse
def test_an_administrators_slot_and_publication_are_used_and_left(project, feed, shop):
    create_orders(shop)
    create_orders(shop, table="refunds")
    feed.as_superuser("alter table orders owner to postgres; grant select on orders to keeper")
    assert "only its owner" in project.report("plan", status=1)["orders"].problem

    project.configure(slot="theirs", publication="Theirs")
    assert "no publication Theirs" in project.failed_sync()["orders"].problem
    feed.as_superuser('create publication "Theirs" for table orders')
    assert "no pgoutput slot theirs" in project.failed_sync()["orders"].problem
    shop.sql("select pg_create_logical_replication_slot('theirs', 'pgoutput')")
    assert "not in the publication" in project.failed_sync()["refunds"].problem

    feed.as_superuser(
        'alter publication "Theirs" add table refunds; delete from orders where id = 1'
    )
    report = project.sync()
    assert (report["orders"].method, report["orders"].changes) == ("log", (0, 0, 1))
    project.assert_exact("refunds")
    project.report("detach", "shop")
    assert feed.traces() == ["Theirs", "theirs"]


@log_only
@one_warehouse
def test_a_server_that_is_not_set_up_says_how_to_mend_it(project, postgres_server):
    with closing(PostgresDatabase.source(postgres_server)) as plain:
        create_orders(plain)
        project.source = plain
        project.configure()

        assert re.search(
            "wal_level = logical.*restart", project.run("check").expect(1).stdout, re.S
        )


@one_warehouse
@pytest.mark.parametrize("kind", [PostgresLog, PostgresTriggers])
def test_a_restart_is_followed_on_but_files_that_were_put_back_are_noticed(
    binary, tmp_path, warehouse, kind
):
    with logged_server() as server:
        shop = (feed := kind(server)).database
        project = FollowingProject(tmp_path, feed, warehouse)
        create_orders(shop)
        project.sync()
        server.stop()
        subprocess.run(["cp", "-a", server.data_dir, server.directory / "backup"], check=True)
        server.start()

        change_orders(shop)
        assert followed(project) == CHANGES
        server.stop(crash=True)
        server.start()
        change_orders(shop)
        assert followed(project) == CHANGES

        server.stop()
        shutil.rmtree(server.data_dir)
        shutil.move(server.directory / "backup", server.data_dir)
        server.start()
        for first in range(100, 5000, 100):
            add_orders(shop, range(first, first + 100))

        assert "put back" in project.sync()["orders"].told("heal")[0]
        project.assert_exact()
