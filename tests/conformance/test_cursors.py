"""A cursor load reads a window of rows, and loses none of those outside it."""

import pytest

from tests.harness.run import KILLED

CURSOR = {"changes": "cursor", "cursor": "at"}


@pytest.fixture(autouse=True)
def events(source):
    source.sql("create table events (id integer primary key, note text, at timestamp)")
    source.insert("events", [(hour, "first", at(hour)) for hour in range(1, 11)])


def at(hour):
    return f"2024-03-01 {hour:02}:00:00"


def sync(project):
    """The method and the changes of a run that must leave the copy exact."""
    events = project.sync()["events"]
    project.assert_exact()
    return events.method, events.changes


def test_ties_nulls_future_values_deletes_and_late_commits_lose_nothing(project, source):
    project.configure({"shop.events": CURSOR})
    project.sync()
    assert sync(project) == ("cursor", (0, 0, 0))

    source.insert("events", [(11, "tie", at(10)), (12, "no time", None)])
    source.insert("events", [(13, "future", "2199-01-01 00:00:00")])
    source.sql("update events set note = 'tie' where id = 10; delete from events where id = 1")
    assert sync(project) == ("cursor", (3, 1, 1))

    source.sql(f"""
        update events set note = 'still no time' where id = 12;
        update events set note = 'after the future', at = '{at(11)}.123456' where id = 2""")
    assert sync(project) == ("cursor", (0, 2, 0))

    source.sql("update events set note = 'tie to the microsecond' where id = 2")
    assert sync(project) == ("cursor", (0, 1, 0))

    source.insert("events", [(14, "late", at(5))])
    source.sql(f"update events set note = 'late', at = '{at(6)}' where id = 3")
    assert sync(project) == ("compare", (1, 1, 0))
    events = project.sync()["events"]
    assert (events.method, events.changes) == ("cursor", (0, 0, 0))
    assert any("future in 1 of its rows" in note for note in events.notes)


def test_the_lookback_slides_with_the_cursor_and_a_failed_run_heals(project, source, warehouse):
    project.configure({"shop.events": {**CURSOR, "lookback": "2h"}})
    project.sync()

    def noted(note):
        query = f"select id from shop.events where note = '{note}' order by id"
        return [id_ for (id_,) in warehouse.rows(query)]

    # A change that leaves the cursor alone is seen only inside the window.
    source.sql("update events set note = 'second'")
    source.insert("events", [(11, "late", at(9)), (12, "new", at(12))])
    project.run("sync", failpoint="before_commit:kill").expect(KILLED)
    project.run("sync", failpoint="mid_apply:error").expect(1)
    assert project.sync()["events"].method == "cursor"
    assert (noted("second"), noted("late"), noted("new")) == ([8, 9, 10], [11], [12])

    project.sync()
    source.sql("update events set note = 'third'")
    project.sync()
    assert noted("third") == [10, 12]


def test_a_number_is_a_cursor_too_and_an_emptied_window_keeps_its_position(project, source):
    project.configure({"shop.events": {"changes": "cursor", "cursor": "id", "lookback": 1}})
    project.sync()

    source.sql("delete from events where id >= 8")
    assert sync(project) == ("cursor", (0, 0, 3))

    source.insert("events", [(9, "back", None), (20, "new", None)])
    assert sync(project) == ("cursor", (2, 0, 0))

    project.configure({"shop.events": {**CURSOR, "lookback": 1}})
    assert "unit" in project.run("sync").expect(1, 2).output


@pytest.mark.sources("postgres")
@pytest.mark.warehouses("duckdb")
@pytest.mark.long
def test_local_time_loses_nothing_to_a_zone_or_to_the_hour_that_comes_twice(project, source):
    source.sql("""
        alter database shop set timezone = 'Pacific/Auckland';
        update events set at = '2024-10-27 02:50' where id = 1""")
    project.env["TZ"] = "America/St_Johns"
    project.configure({"shop.events": CURSOR})
    project.sync()

    source.sql("update events set note = 'summer', at = '2024-10-27 02:55' where id = 2")
    assert sync(project) == ("cursor", (0, 1, 0))
    source.sql("update events set note = 'winter', at = '2024-10-27 02:10' where id = 1")
    assert sync(project) == ("compare", (0, 1, 0))


@pytest.mark.sources("duckdb")
@pytest.mark.warehouses("duckdb")
@pytest.mark.long
def test_a_cursor_keeps_its_seventh_digit(project, source):
    source.sql(f"""
        create table ticks (id integer primary key, note text, "at" timestamp_ns);
        insert into ticks values (1, 'a', '{at(1)}.1234566'), (2, 'a', '{at(1)}.1234567')""")
    project.configure({"shop.ticks": CURSOR})
    project.sync()

    # With six digits, the window would take in both rows or neither.
    source.sql("update ticks set note = 'b'")
    ticks = project.sync()["ticks"]
    assert (ticks.method, ticks.changes) == ("cursor", (0, 1, 0))
