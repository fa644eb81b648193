"""What every feed must do, whatever its engine."""

import random
import shutil
from contextlib import closing

import pytest

from tests.following.stories import followed, one_warehouse
from tests.harness.run import KILLED
from tests.harness.shop import CHANGES, add_orders, change_orders, create_orders, noise
from tests.harness.workload import Bank, imbalance


def test_changes_are_applied_once_and_then_forgotten(project, feed, shop):
    create_orders(shop)
    assert project.sync()["orders"].method == "first load"

    change_orders(shop)
    assert (feed.backlog() > 0) == feed.leaves_traces
    assert followed(project) == CHANGES
    project.assert_exact()
    assert feed.backlog() == 0
    assert followed(project) == (0, 0, 0)


def test_each_key_ends_as_its_last_change_left_it(project, shop):
    create_orders(shop)
    project.sync()

    shop.sql("""
        update orders set id = 30 where id = 3;
        update orders set id = 0 where id = 1;
        update orders set id = 1 where id = 2;
        update orders set id = 2 where id = 0;
        insert into orders values (40, 'brief', 1);
        delete from orders where id in (40, 4);
        insert into orders values (4, 'again', null);
        update orders set amount = 1000 where id = 5;
        update orders set amount = 5 where id = 5""")

    assert followed(project) == (1, 3, 1)
    project.assert_exact()


def test_a_long_value_survives_changes_beside_it(project, shop):
    create_orders(shop, 0)
    shop.insert("orders", [(1, noise(1, 50_000), 1), (2, noise(2, 50_000), 2)])
    project.sync()

    shop.insert("orders", [(3, noise(3, 50_000), 3)])
    shop.sql("update orders set amount = 7; update orders set id = 20 where id = 2")

    assert followed(project) == (2, 1, 1)
    project.assert_exact()


def test_more_changes_than_memory_holds_are_folded_in_the_warehouse(project, shop):
    create_orders(shop, 5000)
    project.split_tables()
    project.sync()

    shop.sql("""
        begin;
        insert into orders select id + 5000, item, amount from orders;
        update orders set amount = amount + 1;
        delete from orders where id % 2 = 0;
        update orders set item = 'last' where id % 3 = 0;
        insert into orders values (2, 'again', 0);
        commit""")

    assert followed(project) == (2500, 2501, 2499)
    project.assert_exact()


def test_a_table_with_no_key_keeps_its_duplicates(project, feed, shop):
    shop.sql("""
        create table visits (page text, seconds integer);
        insert into visits values ('a', 1), ('a', 1), ('b', null), ('b', null), ('c', 3)""")
    project.sync()

    shop.sql("""
        update visits set seconds = 2 where page = 'b';
        delete from visits where page = 'a';
        insert into visits values ('a', 1), ('c', 3), ('d', 4);
        delete from visits where page = 'd'""")

    report = project.sync()["visits"]
    assert report.method == (feed.method if feed.follows_bags else "compare")
    assert report.told("heal") == []
    project.assert_exact()
    assert followed(project, "visits") == (0, 0, 0)


@one_warehouse
def test_a_key_of_the_users_choosing_is_followed_and_checked(project, shop):
    shop.sql("""
        create table stock (code varchar(9), amount integer);
        insert into stock values ('a', 1), ('b', 2), ('c', 3)""")
    project.configure({"shop.stock": {"key": ["code"]}})
    project.sync()

    shop.sql("update stock set code = 'd' where code = 'a'; update stock set amount = 9")
    assert followed(project, "stock") == (1, 2, 1)
    project.assert_exact()

    shop.sql("insert into stock values ('b', 5)")
    assert "not unique" in project.failed_sync()["stock"].problem


@one_warehouse
def test_rows_come_and_go_with_their_filter(project, shop):
    create_orders(shop)
    shop.sql("create table limits (most integer primary key); insert into limits values (5)")
    project.configure({"shop.orders": {"where": "amount <= (select most from limits)"}})
    project.sync()

    shop.sql("""
        update orders set amount = 50 where id = 1;
        update orders set amount = 0 where id = 9;
        update orders set item = 'unseen' where id = 10""")
    assert followed(project) == (1, 0, 1)

    shop.sql("update limits set most = 4")
    assert followed(project) == (0, 0, 1)
    assert [row[0] for row in project.copy("orders")] == [2, 3, 4, 9]


def test_history_soft_deletes_and_the_lake_follow_too(project, shop, warehouse):
    create_orders(shop)
    project.configure({"shop.orders": {"history": True, "deletes": "soft", "lake": "lake"}})
    project.sync()

    change_orders(shop)
    assert followed(project) == CHANGES
    deleted = "select id, item from shop.orders where _deleted_at is not null"
    assert warehouse.rows(deleted) == [(1, "item 1")]
    assert warehouse.rows("select count(*), count(_valid_to) from shop.orders__history") == [
        (15, 3)
    ]
    assert len(list(project.path.glob("lake/shop/orders/*.parquet"))) == 2

    shop.sql("insert into orders values (1, 'back', 1)")
    assert followed(project) == (1, 0, 0)
    assert warehouse.rows(deleted) == []
    project.report("verify")


@pytest.mark.warehouses("postgres")
def test_no_masked_value_is_staged(project, shop, warehouse):
    shop.sql("create table people (email varchar(99) primary key, phone text, age integer)")
    shop.insert("people", [(f"secret{n}@example.com", f"secret {n}", n) for n in range(3000)])
    project.settings["mask_key"] = "a long random text"
    phone = {"with": "redact", "unless": "age < 0"}
    project.configure({"shop.people": {"mask": {"email": "hash", "phone": phone}}})
    project.split_tables()
    project.sync()

    shop.sql("begin; update people set age = age + 1; delete from people where age <= 10; commit")
    with project.sync_paused_at("after_stage") as run:
        staged = [table for table in warehouse.tables() if table.startswith("martsync_staging.")]
        assert sum(len(warehouse.contents(table)) for table in staged) >= 3000
        assert not [t for t in warehouse.tables() if "secret" in repr(warehouse.contents(t))]
        report = run.finish().expect(0)["people"]

    assert (report.method, report.changes) == (project.method, (0, 2990, 10))
    project.report("verify")


@one_warehouse
def test_deletes_that_are_told_are_obeyed_but_a_truncate_is_guarded(project, feed, shop):
    create_orders(shop, 1000)
    project.sync()

    shop.sql("delete from orders where id > 400")
    assert followed(project) == (0, 0, 600)

    shop.sql(shop.as_source.empty_table.format("orders"))
    add_orders(shop, [7])
    if not feed.sees_truncate:
        assert "refused to delete" in project.failed_sync()["orders"].problem
        assert "truncate" in project.sync("--allow-deletes")["orders"].told("heal")[0]
    project.sync()
    project.assert_exact()


@one_warehouse
def test_a_new_column_is_filled_and_then_followed(project, shop):
    create_orders(shop)
    project.sync()

    change_orders(shop)
    shop.sql("alter table orders add column rating integer not null default 5")
    shop.sql("update orders set rating = 1 where id = 5")
    assert project.sync()["orders"].method == "compare"
    project.assert_exact()

    shop.sql("update orders set rating = 2 where id = 6")
    assert followed(project) == (0, 1, 0)
    project.assert_exact()


@one_warehouse
def test_another_table_of_the_same_name_is_followed_in_its_turn(project, shop):
    create_orders(shop)
    project.sync()

    create_orders(shop, 12, "fresh")
    shop.sql("alter table orders rename to stale; alter table fresh rename to orders")
    project.sync()
    change_orders(shop)
    change_orders(shop, "stale")

    assert followed(project) == CHANGES
    project.assert_exact()


@one_warehouse
def test_a_gap_in_the_feed_is_healed_and_told(project, feed, shop):
    create_orders(shop)
    project.sync()

    for name, unseen in feed.lapses().items():
        unseen("update orders set amount = amount + 1 where id = 10")
        report = project.sync()["orders"]
        assert (report.method, report.changes) == ("compare", (0, 1, 0)), name
        assert report.told("heal") == project.logged("heal")[-1:] != [], name

        shop.sql("update orders set amount = amount + 1 where id = 9")
        assert followed(project) == (0, 1, 0), name
    project.assert_exact()


@one_warehouse
def test_a_warehouse_from_a_backup_is_healed(project, feed, shop, warehouse):
    create_orders(shop)
    project.sync()
    shutil.copy(warehouse.path, project.path / "backup")
    change_orders(shop)
    project.sync()

    shutil.copy(project.path / "backup", warehouse.path)

    # A log that the server expires by itself still has those changes.
    assert bool(project.sync()["orders"].told("heal")) == feed.leaves_traces
    project.assert_exact()


@one_warehouse
def test_a_table_that_is_not_named_keeps_its_changes(project, shop):
    create_orders(shop)
    create_orders(shop, table="refunds")
    project.sync()
    change_orders(shop)
    change_orders(shop, "refunds")

    assert project.sync("shop.orders")["orders"].changes == CHANGES
    change_orders(shop)

    report = project.sync()
    assert {(t.method, t.changes) for t in report.tables.values()} == {(project.method, CHANGES)}
    project.assert_exact()


def test_a_kill_anywhere_loses_and_doubles_nothing(project, shop):
    create_orders(shop)
    project.configure({"shop.orders": {"history": True}})
    project.sync()
    change_orders(shop)

    for failpoint in ("after_stage", "before_commit", "before_acknowledge"):
        project.run("sync", failpoint=f"{failpoint}:kill").expect(KILLED)

    assert followed(project) == (0, 0, 0)
    assert project.warehouse.value("select count(*) from shop.orders__history") == 15
    project.assert_exact()


@one_warehouse
def test_a_write_during_the_first_load_is_not_lost(project, shop):
    create_orders(shop)

    with project.sync_paused_at("after_snapshot") as run:
        change_orders(shop)
        assert run.finish().expect(0)["orders"].rows == 10

    assert followed(project) == CHANGES
    project.assert_exact()


def test_the_copy_is_always_one_instant_of_busy_writers(project, shop, warehouse):
    chance = random.Random(1)
    project.configure({"shop.*": {"max_deletes": "100%"}})

    with closing(Bank(shop, 1)) as bank:
        project.sync()
        for _ in range(2):
            bank.trade()
            with bank.trading():
                failpoint = chance.choice(["after_stage", "before_commit", "before_acknowledge"])
                project.run("sync", failpoint=f"{failpoint}:kill").expect(KILLED)
                assert project.sync()["accounts"].method == project.method
                assert imbalance(warehouse) == 0
        for writer in bank.writers:
            writer.end("commit")

    project.sync()
    project.assert_exact()
    assert project.logged("heal") == []


@one_warehouse
def test_plan_and_check_put_nothing_in_the_source_and_detach_leaves_nothing(project, feed, shop):
    create_orders(shop)
    shop.sql("create table visits (page text); insert into visits values ('a')")
    project.report("plan")
    project.report("check")
    assert feed.traces() == []

    project.sync()
    assert project.report("plan")["orders"].method == feed.method
    if not feed.leaves_traces:
        assert project.report("detach", "shop").json["removed"] == feed.traces() == []
        return
    assert project.report("status")["orders"].log_bytes >= 0
    assert feed.traces()

    assert project.report("detach", "shop").json["removed"]
    assert feed.traces() == []
    assert "nothing to remove" in project.run("detach", "shop").expect(0).stdout
    assert "Did you mean shop" in project.run("detach", "shpo").expect(2).stderr

    change_orders(shop)
    assert project.sync()["orders"].told("heal")
    project.assert_exact()


@one_warehouse
def test_a_feed_that_no_table_needs_any_more_is_removed(project, feed, shop):
    create_orders(shop)
    project.sync()

    project.configure({"shop.*": {"changes": "auto"}})
    project.sync()

    assert feed.traces() == []
