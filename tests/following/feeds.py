"""Each way of following a source, as the tests see it. Traits have no defaults."""

from abc import ABC, abstractmethod
from contextlib import contextmanager

import psycopg
import pytest

from tests.harness.postgres_database import PASSWORD, PostgresDatabase, scratch_server
from tests.harness.project import Project
from tests.harness.sqlite_database import SqliteDatabase
from tests.harness.waiting import wait_until


class Feed(ABC):
    method: str  # What `changes:` is set to.
    follows_bags: bool  # Whether a table with no key is followed row by row, or else compared.
    sees_truncate: bool  # Whether emptying a table is told row by row.
    leaves_traces: bool  # Whether martsync puts anything in the source, which then holds a backlog.

    def __init__(self, database):
        self.database = database

    def close(self):
        self.database.close()

    @abstractmethod
    def traces(self):
        """The sorted names of all that martsync has put in the source, or altered there."""

    @abstractmethod
    def backlog(self):
        """How many changes the source still holds for martsync."""

    @abstractmethod
    def lapses(self):
        """Functions, by name, that each run some SQL so that the feed does not see it."""


class FollowingProject(Project):
    def __init__(self, path, feed, warehouse):
        self.method = feed.method
        super().__init__(path, feed.database, warehouse)

    def configure(self, tables=None, **source_settings):
        tables = tables or {}
        for_all = {"changes": self.method, **tables.get("shop.*", {})}
        super().configure({**tables, "shop.*": for_all}, **source_settings)


@contextmanager
def logged_server():
    """martsync owns the tables there and may read the log, but is no superuser."""
    server = scratch_server()
    server.settings["wal_level"] = "logical"
    with server:
        with psycopg.connect(server.url()) as admin:
            admin.execute(f"""
                create role keeper login replication password '{PASSWORD}';
                create role clerk login password '{PASSWORD}'""")
        yield server


class PostgresFeed(Feed):
    sees_truncate = False
    leaves_traces = True

    def __init__(self, server):
        self.server = server
        super().__init__(_PostgresWithTriggers(server, "shop", owner="keeper", user="keeper"))

    def close(self):
        self.server.start()
        self.drop_slots()
        super().close()

    def as_superuser(self, script):
        self.database.sql(f"set role postgres; {script}")

    def wait_for_free_slots(self):
        query = "select count(*) from pg_replication_slots where active"
        wait_until(lambda: self.database.value(query) == 0, "no slot is in use")

    def drop_slots(self):
        self.wait_for_free_slots()
        self.database.sql("select pg_drop_replication_slot(slot_name) from pg_replication_slots")

    def traces(self):
        query = """
            select slot_name from pg_replication_slots
            union all select pubname from pg_publication
            union all select tgname from pg_trigger where not tgisinternal
            union all select nspname from pg_namespace where nspname = 'martsync'
            union all select relname from pg_class where relreplident = 'f'"""
        return sorted(name for (name,) in self.database.rows(query))


class PostgresLog(PostgresFeed):
    method = "log"
    follows_bags = True

    def __init__(self, server):
        if server.version < 14:
            pytest.skip("changes: log needs PostgreSQL 14 or later")
        super().__init__(server)

    def publication(self):
        return self.database.value("select pubname from pg_publication")

    def backlog(self):
        self.wait_for_free_slots()
        return self.database.value(f"""
            select count(*) from pg_replication_slots, pg_logical_slot_peek_binary_changes(
                slot_name, null, null, 'proto_version', '1',
                'publication_names', '{self.publication()}')
            where chr(get_byte(data, 0)) in ('I', 'U', 'D')""")

    def lapses(self):
        sql = self.database.sql

        def lost_slot(change):
            sql(change)
            self.drop_slots()

        def slot_read_by_another(change):
            sql(change)
            self.wait_for_free_slots()
            sql("""select pg_replication_slot_advance(slot_name, pg_current_wal_lsn())
                   from pg_replication_slots""")

        def out_of_the_publication(change):
            alter = f"alter publication {self.publication()}"
            for statement in (f"{alter} drop table orders", change, f"{alter} add table orders"):
                sql(statement)

        def lost_publication(change):
            sql(f"drop publication {self.publication()}")
            sql(change)

        return by_name(lost_slot, slot_read_by_another, out_of_the_publication, lost_publication)


class PostgresTriggers(PostgresFeed):
    method = "trigger"
    follows_bags = False

    def _id(self):
        name = self.database.value("select min(tgname::text) from pg_trigger")
        return name.removeprefix("martsync_")

    def backlog(self):
        return self.database.value(f"select count(*) from martsync.changes_{self._id()}")

    def lapses(self):
        sql = self.database.sql

        def disabled(change):
            sql(f"alter table orders disable trigger user; {change}")

        def disabled_for_a_while(change):
            disabled(change)
            sql(f"alter table orders enable always trigger martsync_{self._id()}")

        def dropped(change):
            sql(f"drop trigger martsync_{self._id()} on orders; {change}")

        def lost_entries(change):
            sql(f"{change}; drop table martsync.changes_{self._id()}")

        return by_name(disabled, disabled_for_a_while, dropped, lost_entries)


class SqliteTriggers(Feed):
    method = "trigger"
    follows_bags = False
    sees_truncate = True
    leaves_traces = True

    def __init__(self, path):
        super().__init__(_SqliteWithTriggers(path))

    def _ours(self, kind):
        query = f"select name, sql from sqlite_schema where type = '{kind}' and name glob '_mart*'"
        return dict(self.database.rows(query))

    def traces(self):
        return sorted({**self._ours("table"), **self._ours("trigger")})

    def backlog(self):
        # The first entry of each table only marks a place.
        return sum(
            self.database.value(f"select count(*) - 1 from {t}") for t in self._ours("table")
        )

    def lapses(self):
        sql = self.database.sql

        def dropped(change):
            sql("".join(f"drop trigger {name}; " for name in self._ours("trigger")) + change)

        def dropped_for_a_while(change):
            triggers = self._ours("trigger")
            dropped(change)
            sql("; ".join(triggers.values()))

        def lost_entries(change):
            sql(change + "".join(f"; delete from {name}" for name in self._ours("table")))

        return by_name(dropped, dropped_for_a_while, lost_entries)


class _PostgresWithTriggers(PostgresDatabase):
    def tables(self):
        return [name for name in super().tables() if not name.startswith("martsync.")]


class _SqliteWithTriggers(SqliteDatabase):
    def tables(self):
        return [name for name in super().tables() if not name.startswith("_martsync_")]


def by_name(*functions):
    return {function.__name__: function for function in functions}
