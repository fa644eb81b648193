"""What is SQLite's own in following its triggers."""

import shutil

import pytest

from tests.following.stories import followed, one_warehouse
from tests.harness.shop import add_orders, change_orders, create_orders

pytestmark = [pytest.mark.feeds("sqlite_trigger"), one_warehouse]


def test_a_row_that_replace_removes_is_seen_to_go(project, shop):
    shop.sql("""
        create table users (name text collate nocase primary key, email text unique);
        insert into users values ('ann', 'a'), ('bob', 'b'),
            ('cy', 'c'), ('di', 'd'), ('ed', 'e')""")
    project.sync()

    shop.sql("""
        insert or replace into users values ('new', 'a');
        insert or replace into users values ('BOB', 'other');
        update or replace users set email = 'c' where name = 'di';
        insert or replace into users (rowid, name) values (5, 'by row id')""")

    assert followed(project, "users") == (3, 1, 4)
    project.assert_exact()


def test_an_index_that_hides_what_replace_removes_has_its_table_compared(project, shop):
    create_orders(shop)
    shop.sql("create unique index by_item on orders (lower(item))")
    project.sync()

    shop.sql("insert or replace into orders values (20, 'ITEM 1', 0)")

    report = project.sync()["orders"]
    assert (report.method, report.changes) == ("compare", (1, 0, 1))


def test_a_value_outside_its_type_widens_the_column(project, shop):
    create_orders(shop)
    project.sync()

    shop.sql("update orders set amount = 'many' where id = 1")
    project.sync()
    project.assert_exact()

    shop.sql("update orders set amount = 'few' where id = 2")
    assert followed(project) == (0, 1, 0)


def test_a_file_that_was_put_back_is_noticed(project, shop):
    create_orders(shop)
    project.sync()
    shop.sql("pragma wal_checkpoint(truncate)")
    shutil.copy(shop.path, project.path / "backup")
    change_orders(shop)
    project.sync()

    shop.sql("pragma wal_checkpoint(truncate)")
    shutil.copy(project.path / "backup", shop.path)
    add_orders(shop, range(100, 120))

    assert "put back" in project.sync()["orders"].told("heal")[0]
    project.assert_exact()


def test_it_has_no_log(project, shop):
    create_orders(shop)
    project.configure({"shop.*": {"changes": "log"}})

    assert "has no changes: log" in project.failed_sync()["orders"].problem
