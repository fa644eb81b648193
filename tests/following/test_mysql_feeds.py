"""What is MariaDB's and MySQL's own in following their binary log and their triggers."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.engines.test_mysql_types import fill, types_of
from tests.following.mysql_feeds import MysqlLog, logged_mysql_server
from tests.following.stories import followed, one_warehouse
from tests.harness.postgres_database import PASSWORD
from tests.harness.serve import LISTEN, Serve
from tests.harness.shop import CHANGES, add_orders, change_orders, create_orders, noise
from tests.harness.waiting import wait_until
from tests.harness.workload import Bank, imbalance

pytestmark = one_warehouse
log = pytest.mark.feeds("mysql_log")
triggers = pytest.mark.feeds("mysql_trigger")
both = pytest.mark.feeds("mysql_log", "mysql_trigger")

MORE_TYPES = [
    ("time(1)", "", "'-00:00:01.1'", "'12:00:00.9'"),
    ("time(4)", "", "'-838:59:58.9999'", "'-00:00:00.0100'"),
    ("datetime(6)", "", "'0001-01-01 00:00:00.000001'", "'2020-12-31 23:59:59.999999'"),
    ("timestamp(2)", "", "'2001-02-03 04:05:06.07'", "'1970-01-01 00:00:01'"),
    ("decimal(18, 9)", "", "-100000000.000000001", "0"),
    ("char(100)", "", "'😀 '", "' a'"),
    ("varchar(300)", "", "repeat('é', 300)", "''"),
    ("tinytext", "", "'a'", "''"),
    ("mediumblob", "", "repeat(x'ff', 70000)", "x'00'"),
    ("varbinary(4)", "", "x'4100'", "''"),
    ("enum('it''s', 'a,b', ')')", "", "'it''s'", "')'"),
    ("varchar(128) charset latin1", "", f"x'{bytes(range(128, 256)).hex()}'", "'a'"),
]


def is_read_from_the_snapshot(type_, server):
    words = ["cp1251", "utf16", "sjis", "inet6"] + ["json"] * (not server.is_mariadb)
    return any(word in type_ for word in words)


@log
@pytest.mark.parametrize("keyed", [True, False], ids=["every type", "from the log alone"])
def test_a_row_is_the_same_by_first_load_and_by_log(project, shop, warehouse, keyed):
    """No row of a table without a key can be read again, so there the log gave each value."""
    types = types_of(shop) + MORE_TYPES
    fill(shop, [it for it in types if keyed or not is_read_from_the_snapshot(it[0], shop.server)])
    shop.native_sql("create table logged like things")
    if not keyed:
        shop.native_sql("alter table logged drop primary key")
    project.sync()

    shop.native_sql("insert into logged select * from things")
    assert followed(project, "logged") == (3, 0, 0)
    as_text = "select columns(*)::varchar from shop.{} order by id"
    assert warehouse.rows(as_text.format("logged")) == warehouse.rows(as_text.format("things"))

    shop.native_sql("delete from logged where id = 1; update logged set id = 9 where id = 2")
    assert followed(project, "logged") == (1, 0, 2)
    project.assert_exact()


@both
def test_a_key_of_any_type_is_followed(project, shop):
    unkeyable = ("text", "json", "blob", "geometry")
    types = [it for it in types_of(shop) if not any(word in it[0] for word in unkeyable)]
    if project.method == "log":
        types = [it for it in types if not is_read_from_the_snapshot(it[0], shop.server)]
    groups = [types[at : at + 8] for at in range(0, len(types), 8)]
    for number, group in enumerate(groups):
        columns = ", ".join(f"k{at} {it[0]} not null" for at, it in enumerate(group))
        key = ", ".join(f"k{at}" for at in range(len(group)))
        first, second = (", ".join(it[at] for it in group) for at in (2, 3))
        shop.native_sql(f"""
            create table t{number} ({columns}, n int, primary key ({key}));
            insert into t{number} values ({first}, 1), ({second}, 2)""")
    project.configure({"shop.*": {"where": "n > 0"}})  # So that each row is read by its key.
    project.sync()
    for table in shop.tables():
        shop.sql(f"update {table} set n = 3 where n = 1; delete from {table} where n = 2")

    found = [(table.method, table.changes) for table in project.sync().tables.values()]

    assert found == [(project.method, (0, 1, 1))] * len(groups)
    project.assert_exact()


@both
def test_a_key_that_changes_only_in_letter_case_replaces_its_row(project, shop):
    shop.native_sql("""
        create table users (name varchar(9) collate utf8mb4_general_ci primary key, age int,
            twice int as (age * 2) virtual);
        insert into users (name, age) values ('ann', 1), ('bob', 2)""")
    project.sync()

    shop.native_sql("""
        update users set name = 'ANN' where name = 'ann';
        replace into users (name, age) values ('Bob', 3)""")

    assert followed(project, "users") == (2, 0, 2)
    project.assert_exact()


@both
def test_a_cascade_is_found_by_comparison(project, shop):
    shop.native_sql("""
        create table lands (id int primary key, name text);
        create table towns (id int primary key, land int,
            foreign key (land) references lands (id) on delete cascade on update cascade);
        create table streets (id int primary key, town int,
            foreign key (town) references towns (id) on delete set null);
        insert into lands values (1, 'a'), (2, 'b');
        insert into towns values (1, 1), (2, 2);
        insert into streets values (1, 1), (2, 2)""")
    project.sync()

    shop.sql("update lands set name = 'c'")
    assert followed(project, "towns") == (0, 0, 0)

    for change in ("delete from lands where id = 1", "update lands set id = 7"):
        shop.sql(f"set foreign_key_checks = 1; {change}")
        assert project.sync()["towns"].method == "compare"
        project.assert_exact()
    assert project.copy("streets") == [(1, None), (2, 2)]


@both
def test_an_xa_transaction_counts_only_once_it_commits(project, shop):
    create_orders(shop)
    create_orders(shop, table="refunds")
    project.sync()

    for outcome, changes in (("rollback", (0, 0, 0)), ("commit", (1, 0, 0))):
        with closing(shop.connect()) as session:
            session.execute("""
                xa start 'x'; insert into orders values (50, 'unsure', 1);
                xa end 'x'; xa prepare 'x'""")
            assert followed(project) == (0, 0, 0)
            session.execute(f"xa {outcome} 'x'")
        report = project.sync()
        assert (report["orders"].changes, report["refunds"].method) == (changes, project.method)

    project.sync()
    shop.sql("""
        xa start 'y'; delete from orders where id = 50; xa end 'y'; xa prepare 'y';
        xa commit 'y'""")
    assert [followed(project) for _ in range(2)] == [(0, 0, 1), (0, 0, 0)]
    project.assert_exact()


@log
def test_a_session_that_logs_less_or_packs_it_is_followed(project, shop):
    shop.native_sql("create table notes (id int primary key, body longtext, doc json, n int)")
    shop.insert("notes", [(id_, noise(id_, 2000), '{"a": "long enough"}', 0) for id_ in range(999)])
    project.sync()

    def change(settings):
        shop.native_sql(f"""
            set {settings}; begin;
            update notes set n = n + 1, doc = json_set(doc, '$.a', n);
            update notes set id = id + 1000 order by id limit 1;
            commit""")
        assert followed(project, "notes") == (1, 998, 1), settings
        project.assert_exact()

    change("binlog_row_image = minimal")
    change("binlog_row_image = noblob")
    if shop.server.is_mariadb:
        change("global log_bin_compress = 1, global log_bin_compress_min_len = 10")
        shop.sql("set global log_bin_compress = 0")
    else:
        change("binlog_transaction_compression = 1")
        change("binlog_row_value_options = partial_json")


@log
def test_a_statement_in_place_of_rows_stops_its_table_until_that_is_read_whole(project, shop):
    create_orders(shop)
    create_orders(shop, table="refunds")
    shop.native_sql("""
        create trigger echo after update on orders for each row
        update refunds set amount = 77 where id = new.id""")
    project.sync()
    before = project.copy("orders")

    add_orders(shop, [11])
    shop.sql("""
        set session transaction isolation level repeatable read;
        set binlog_format = statement; update orders set item = 'private' where id = 1""")

    for _ in range(2):
        report = project.failed_sync()
        assert "binlog_format was not ROW" in report["orders"].problem
        assert "private" not in report.output
        assert project.copy("orders") == before
    project.assert_exact("refunds")

    project.sync("shop.orders", "--full")
    change_orders(shop)
    assert followed(project) == CHANGES
    project.assert_exact()


@log
def test_an_event_that_is_not_known_stops_every_table(project, shop):
    create_orders(shop)
    shop.sql("set global binlog_checksum = none")
    project.sync()
    change_orders(shop)
    file, start, *_ = next(
        event
        for event in shop.rows(f"show binlog events in '{shop.rows('show binary logs')[-1][0]}'")
        if event[2].startswith("Delete_rows")
    )
    shop.sql("set global binlog_checksum = crc32")
    with (shop.server.data_dir / file).open("r+b") as events:
        events.seek(start + 4)
        events.write(bytes([99]))

    assert "an event of the type 99" in project.failed_sync()["orders"].problem
    assert len(project.copy("orders")) == 10


@pytest.fixture
def no_gtids(shop):
    """MariaDB always has them."""
    if shop.server.is_mariadb or shop.value("select @@gtid_mode") != "ON":
        yield
        return
    steps = [f"set global gtid_mode = {mode}; " for mode in ("on_permissive", "off_permissive")]
    strict = "set global enforce_gtid_consistency = {}; "
    shop.server.execute("".join(steps) + "set global gtid_mode = off; " + strict.format("off"))
    yield
    shop.server.execute(strict.format("on") + "".join(steps[::-1]) + "set global gtid_mode = on")


@log
@pytest.mark.parametrize("gtids", ["as usual", "off"])
def test_a_transaction_that_is_logged_but_not_yet_visible_is_not_lost(
    project, shop, gtids, request
):
    """The server holds it there while it waits for a replica that does not exist."""
    if gtids == "off":
        request.getfixturevalue("no_gtids")
    role = "master" if shop.server.is_mariadb else "source"
    if not shop.rows("show variables like 'rpl_semi_sync_%_enabled'"):
        shop.sql("install plugin rpl_semi_sync_source soname 'semisync_source.so'")
    semi = f"set global rpl_semi_sync_{role}"
    create_orders(shop)
    create_orders(shop, table="refunds")
    project.sync("shop.orders")
    waiting = "select count(*) from information_schema.processlist where state like '%semi-sync%'"
    change = "begin; update orders set amount = 0; update refunds set amount = 0; commit"

    shop.sql(f"{semi}_wait_point = after_sync; {semi}_timeout = 600000; {semi}_enabled = 1")
    with ThreadPoolExecutor() as pool:
        try:
            commit = pool.submit(shop.sql, change)
            wait_until(lambda: shop.value(waiting) == 1, "it is logged")
            project.sync()
            project.assert_exact()
            assert project.copy("refunds")[0][2] == 1
        finally:
            shop.sql(f"{semi}_enabled = 0")
    commit.result()

    assert {table.changes for table in project.sync().tables.values()} == {(0, 10, 0)}
    project.assert_exact()


@log
def test_rows_that_are_logged_and_then_rolled_back_are_not_copied(project, shop, no_gtids):
    create_orders(shop)
    shop.native_sql("create table plain (n int) engine = MyISAM")
    assert "not an InnoDB table" in project.failed_sync()["plain"].problem
    project.configure({"shop.plain": {"changes": "auto"}})

    shop.sql("""
        begin; insert into orders values (20, 'kept', 1); savepoint part;
        insert into orders values (21, 'undone', 1); insert into plain values (1);
        rollback to part; commit""")

    assert project.sync()["orders"].changes == (1, 0, 0)
    project.assert_exact()


@log
def test_events_from_before_a_column_moved_are_not_read_by_todays_columns(project, shop):
    shop.sql("create table pairs (id integer primary key, a integer, b integer)")
    project.sync()

    shop.native_sql("""
        alter table pairs modify a int after b;
        insert into pairs (id, a, b) values (1, 2, 3);
        /* back */ ALTER TABLE `shop`.`pairs` modify b int after a""")

    assert project.sync()["pairs"].told("heal")
    assert project.copy("pairs") == [(1, 2, 3)]


@log
def test_a_zero_date_is_treated_as_in_a_first_load(project, shop):
    shop.native_sql("create table visits (id int primary key, day date, seen timestamp null)")
    project.sync()
    shop.native_sql("insert into visits values (4711, '2020-00-05', null)")
    assert "column day of the row with id = 4711" in project.failed_sync()["visits"].problem

    project.configure(url=f"{shop.url}?zero_dates=null")
    project.sync()
    shop.native_sql("insert into visits values (1, '2020-02-31', 0)")
    assert followed(project, "visits") == (1, 0, 0)
    assert project.copy("visits") == [(1, None, None), (4711, None, None)]


@log
def test_check_names_what_the_log_lacks(project, feed, shop):
    create_orders(shop)

    shop.sql("set global binlog_format = mixed")
    refused = project.run("check").expect(1).output
    shop.sql("set global binlog_format = 'ROW'")
    assert "binlog_format = ROW" in refused

    for right in ("slave", "client"):
        shop.sql(f"grant {feed.rights} to reader; revoke replication {right} on *.* from reader")
        assert (
            "grant replication slave, replication client" in project.run("check").expect(1).output
        )


@log
def test_a_failover_is_followed_by_gtid(project, shop):
    gtids = {"loose_gtid_mode": "ON", "loose_enforce_gtid_consistency": "ON"}
    primary = shop.server
    if not primary.is_mariadb and primary.execute("select @@gtid_mode") != [("ON",)]:
        pytest.skip("the server has no GTIDs")
    create_orders(shop)
    project.sync()

    replica = logged_mysql_server(server_id=2, log_slave_updates=1, **gtids)
    with replica, closing(MysqlLog(replica)) as promoted:
        create_orders(promoted.database)
        promoted.database.sql("flush binary logs; flush binary logs")
        _replicate(primary, replica)
        change_orders(shop)
        project.sync()
        change_orders(shop)
        wanted = shop.contents("orders")
        wait_until(lambda: promoted.database.contents("orders") == wanted, "it has caught up")
        replica.execute("stop replica")
        promoted.database.sql("update orders set item = 'after the failover' where id = 8")
        project.source = promoted.database
        project.configure()

        assert followed(project) == (3, 3, 1)
        project.assert_exact()

        # The old primary lacks that last change.
        project.source = shop
        project.configure()
        assert "another server" in project.sync()["orders"].told("heal")[0]
        project.assert_exact()


def _replicate(primary, replica):
    """From now on. The replica has the same rows already."""
    address = f"{{0}}_host = '127.0.0.1', {{0}}_port = {primary.port}, {{0}}_user = 'reader', "
    address += f"{{0}}_password = '{PASSWORD}'"
    if primary.is_mariadb:
        [(done,)] = primary.execute("select @@gtid_binlog_pos")
        replica.execute(f"""
            reset master; set global gtid_slave_pos = '{done}';
            change master to {address.format("master")}, master_use_gtid = slave_pos""")
    else:
        [(done,)] = primary.execute("select @@gtid_executed")
        replica.execute(f"""
            reset binary logs and gtids; set global gtid_purged = '{done}';
            change replication source to {address.format("source")}, source_auto_position = 1,
                source_ssl = 1""")
    replica.execute("start replica")


@both
@pytest.mark.warehouses("postgres")
def test_the_books_balance_at_every_read_through_a_kill_and_a_restart(
    project, feed, shop, warehouse
):
    project.settings["serve"] = LISTEN
    project.configure({"shop.*": {"max_deletes": "100%"}})
    newest = "select max(id) from shop.accounts"

    def watch(bank):
        def has_moved_on():
            assert imbalance(warehouse) == 0
            seen.add(warehouse.value(newest))
            return len(seen) > 5

        seen = set()
        with bank.trading():
            wait_until(has_moved_on, "several batches are copied")
        bank.writers[0].end("commit")

    with closing(Bank(shop, 2)) as bank:
        project.sync()
        with Serve(project) as serve:
            watch(bank)
            serve.run.send(signal.SIGKILL)
        with Serve(project) as serve:
            watch(bank)
            assert project.logged("heal") == []
            feed.server.restart()
            shop.sql("insert into accounts values (9999999, 0, 'after the restart')")
            wait_until(lambda: warehouse.value(newest) == 9999999, "it follows again")
            serve.stop()

    project.assert_exact()
    assert feed.method == "trigger" or project.logged("heal") == []


@both
def test_a_transaction_that_commits_late_is_not_passed_over(project, feed, shop):
    create_orders(shop)
    project.sync()

    with closing(shop.connect()) as early:
        early.execute("begin; update orders set amount = 500 where id = 1")
        shop.sql("update orders set amount = 600 where id = 2")
        assert followed(project) == (0, 1, 0)
        assert feed.backlog() == 0
        early.execute("commit")

    assert followed(project) == (0, 1, 0)
    project.assert_exact()


@triggers
def test_a_key_that_is_renamed_breaks_no_write(project, shop):
    create_orders(shop)
    project.sync()

    shop.native_sql("""
        alter table orders rename column id to number;
        update orders set amount = 70 where number = 1;
        alter table orders rename column number to id""")

    assert project.sync()["orders"].changes == (0, 1, 0)


@triggers
@pytest.mark.long
def test_a_key_that_is_widened_breaks_no_write(project, shop):
    create_orders(shop)
    project.sync()

    shop.native_sql("""
        set sql_mode = 'TRADITIONAL';
        alter table orders modify id bigint;
        insert into orders values (10000000000, 'far', 1)""")

    assert project.sync()["orders"].changes == (1, 0, 0)


@triggers
def test_check_names_a_missing_right(project, shop):
    create_orders(shop)
    shop.sql("revoke trigger on shop.* from reader")

    assert "needs the right TRIGGER" in project.run("check").expect(1).output
