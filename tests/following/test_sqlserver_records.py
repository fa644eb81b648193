"""The readers of Change Tracking and of change data capture, against imitations.

The tables and functions here have the shapes that Microsoft's manuals give, and each test writes in
them what the manuals say that the server would. That Microsoft's server does so is not tested.
"""

import pytest

from tests.following.stories import followed, one_warehouse
from tests.harness.project import Project
from tests.harness.shop import create_orders

pytestmark = [pytest.mark.sources("sqlserver"), one_warehouse]


@pytest.fixture
def project(binary, tmp_path, source, warehouse):
    if not source.is_babelfish:
        pytest.skip("Microsoft's server keeps the schema cdc for itself")
    made = Project(tmp_path, source, warehouse)
    made.method = "log"
    made.configure({"shop.orders": {"changes": "log"}}, include=["orders"])
    return made


def healed(project):
    report = project.sync()["orders"]
    assert report.method == "compare"
    project.assert_exact("orders")
    return report.told("heal")[0]


class Tracking:
    def __init__(self, project, key_type):
        project.env["MARTSYNC_TRACKING_STAND_INS"] = "ct."
        self.run = project.source.run
        self.run(
            "create schema ct",
            """create table ct.change_tracking_tables (
                object_id int, begin_version bigint, min_valid_version bigint, latest bigint)""",
            "insert into ct.change_tracking_tables values (object_id('orders'), 0, 0, 0)",
            f"""create table ct.noted (
                version bigint, created bigint, operation nchar(1), id {key_type})""",
            """create function ct.change_tracking_current_version() returns bigint as begin
                return (select latest from ct.change_tracking_tables) end""",
            """create function ct.change_tracking_min_valid_version(@table int) returns bigint as
                begin return (select min_valid_version from ct.change_tracking_tables) end""",
            """create function ct.changes_orders(@after bigint) returns table as return (
                select version as SYS_CHANGE_VERSION, created as SYS_CHANGE_CREATION_VERSION,
                    operation as SYS_CHANGE_OPERATION, id
                from ct.noted where version > @after)""",
        )

    def commit(self, version, change, *noted):
        rows = [f"({version}, {created}, '{verb}', {key})" for verb, key, created in noted]
        self.run(change, f"insert into ct.noted values {', '.join(rows)}")
        self.set(f"latest = {version}")

    def set(self, values):
        self.run(f"update ct.change_tracking_tables set {values}")


def test_change_tracking_is_followed_and_its_gaps_are_healed(project, source):
    create_orders(source)
    assert "neither Change Tracking nor" in project.failed_sync()["orders"].problem
    tracking = Tracking(project, "int")
    project.sync()

    tracking.commit(1, "update orders set id = 30 where id = 3", ("D", 3, "null"), ("I", 30, 1))
    tracking.commit(2, "update orders set amount = 70 where id = 4", ("U", 4, "null"))
    assert followed(project) == (1, 1, 1)
    project.assert_exact("orders")

    source.sql("delete from orders where id = 5")
    tracking.set("latest = 4, min_valid_version = 3")
    assert "cleaned up" in healed(project)

    source.sql("delete from orders where id = 6")
    tracking.set("begin_version = 4, min_valid_version = 4")
    assert "truncated" in healed(project)


def test_change_tracking_does_not_leave_a_key_in_two_spellings(project, source):
    source.run("create table orders (id varchar(9) primary key)", "insert into orders values ('a')")
    tracking = Tracking(project, "varchar(9)")
    project.sync()

    tracking.commit(1, "update orders set id = 'A'", ("U", "'A'", 1))

    assert project.sync()["orders"].method == "compare"
    assert project.copy("orders") == [("A",)]


def lsn(number):
    return f"0x{number:020x}"


class Capture:
    def __init__(self, source):
        self.run = source.run
        self.run(
            "create schema cdc",
            """create table cdc.change_tables (object_id int, source_object_id int,
                capture_instance sysname, start_lsn binary(10) null, create_date datetime)""",
            "create table cdc.captured_columns (object_id int, column_name sysname, column_id int)",
            "create table cdc.lsn_time_mapping (start_lsn binary(10), tran_end_time datetime)",
        )

    def enable(self, instance, start, columns):
        table = f"object_id('cdc.{instance}_CT')"
        self.run(
            f"""create table cdc.{instance}_CT ([__$start_lsn] binary(10), [__$seqval] binary(10),
                [__$operation] int, {", ".join(columns)}, [__$command_id] int)""",
            f"""insert into cdc.change_tables
                values ({table}, object_id('orders'), '{instance}', {lsn(start)}, getdate())""",
            *(
                f"insert into cdc.captured_columns values ({table}, '{column.split()[0]}', {at})"
                for at, column in enumerate(columns, 1)
            ),
        )

    def captured(self, number, instance=None, rows=(), time="getdate()"):
        """A row is its command, sequence value, operation and values. They go in backwards."""
        for command, sequence, operation, values in reversed(rows):
            self.run(f"""insert into cdc.{instance}_CT
                values ({lsn(number)}, {lsn(sequence)}, {operation}, {values}, {command})""")
        self.run(f"insert into cdc.lsn_time_mapping values ({lsn(number)}, {time})")


def test_captured_rows_are_applied_in_order_up_to_where_the_job_is(project, source):
    source.run(
        "create table orders (id int primary key, item nvarchar(20))",
        "insert into orders values (1, 'a'), (2, 'b'), (3, 'c')",
    )
    capture = Capture(source)
    capture.enable("dbo_orders", 10, ["id int", "item nvarchar(20)"])
    capture.captured(10)
    project.sync()

    # A change that the first load has gone past must not put the copy back.
    old = [(1, 1, 3, "1, 'older'"), (1, 1, 4, "1, 'old'")]
    capture.captured(11, "dbo_orders", old, "dateadd(minute, -1, getdate())")
    assert followed(project) == (0, 0, 0)

    source.sql("update orders set item = 'not captured yet'")
    twice = [(1, 9, 3, "1, 'old'"), (1, 9, 4, "1, 'x'"), (2, 5, 3, "1, 'x'"), (2, 5, 4, "1, 'y'")]
    deferred = [(3, 6, 1, "2, 'b'"), (3, 6, 2, "2, N'é'"), (4, 7, 1, "3, 'c'")]
    capture.captured(300, "dbo_orders", twice + deferred)
    assert followed(project) == (0, 2, 1)
    assert project.copy("orders") == [(1, "y"), (2, "é")]

    # An idle table's position moves on, so the clean-up does not pass it.
    capture.captured(400)
    assert followed(project) == (0, 0, 0)
    source.run(f"update cdc.change_tables set start_lsn = {lsn(400)}")
    assert followed(project) == (0, 0, 0)

    source.run(f"update cdc.change_tables set start_lsn = {lsn(0)}")
    assert "cleaned up" in healed(project)

    source.run(f"update cdc.change_tables set start_lsn = {lsn(400)}")
    capture.captured(500, time="dateadd(hour, -1, getdate())")
    assert "job has stopped" in healed(project)


def test_what_capture_does_not_carry_is_read_by_key_across_two_instances(project, source):
    source.run(
        "create table orders (id int primary key, n int, twice as n * 2 persisted, later int)",
        "insert into orders (id, n) values (1, 1), (2, 2)",
    )
    capture = Capture(source)
    capture.enable("first", 10, ["id int", "n int", "twice int"])
    capture.captured(10)
    project.sync()

    source.sql("update orders set n = 5, later = 6 where id = 1")
    capture.captured(11, "first", [(1, 1, 3, "1, 1, null"), (1, 1, 4, "1, 5, null")])
    capture.enable("second", 12, ["id int", "n int", "twice int", "later int"])
    capture.captured(12)
    assert followed(project) == (0, 1, 0)

    source.sql("delete from cdc.change_tables where capture_instance = 'first'")
    source.sql("update orders set n = 7 where id = 2")
    capture.captured(13, "second", [(1, 1, 3, "2, 2, null, null"), (1, 1, 4, "2, 7, null, null")])
    assert followed(project) == (0, 1, 0)
    assert project.copy("orders") == [(1, 5, 10, 6), (2, 7, 14, None)]
