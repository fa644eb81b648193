"""The binary log and the triggers of MariaDB, or MySQL, as the tests see them."""

from tests.following.feeds import Feed, by_name
from tests.harness.mysql_database import MysqlDatabase, scratch_server
from tests.harness.waiting import wait_until


def logged_mysql_server(**settings):
    server = scratch_server(
        log_bin="log", binlog_format="ROW", sync_binlog=0, log_bin_trust_function_creators=1
    )
    del server.settings["loose_skip_log_bin"]
    server.settings.update(settings)
    return server


class _MysqlWithTriggers(MysqlDatabase):
    def tables(self):
        return [name for name in super().tables() if not name.startswith("_martsync_")]


class MysqlFeed(Feed):
    sees_truncate = False
    rights: str  # Those that the docs ask for, beyond a reader's.

    def __init__(self, server):
        self.server = server
        super().__init__(_MysqlWithTriggers(server))
        server.execute(f"grant {self.rights} to reader")

    def _ours(self, kind):
        query = f"""
            select {kind}_name from information_schema.{kind}s
            where {kind}_schema = database() and {kind}_name like '_martsync%'"""
        return [name for (name,) in self.database.rows(query)]

    def traces(self):
        return sorted(self._ours("table") + self._ours("trigger"))

    def backlog(self):
        count = "select count(*) from {} where id > 0"
        return sum(self.database.value(count.format(name)) for name in self._ours("table"))


class MysqlLog(MysqlFeed):
    method = "log"
    follows_bags = True
    leaves_traces = False
    rights = "replication slave, replication client on *.*"

    def purge_log(self):
        """MariaDB keeps a file for a moment after the next has begun."""

        def has_one_file():
            newest = self.server.execute("show binary logs")[-1][0]
            return (
                len(self.server.execute(f"purge binary logs to '{newest}'; show binary logs")) == 1
            )

        self.server.execute("flush binary logs")
        wait_until(has_one_file, "the old files of the log are gone")

    def lapses(self):
        def purged(change):
            self.database.sql(change)
            self.purge_log()

        def reset(change):
            self.database.sql(change)
            is_old = self.server.is_mariadb
            self.server.execute("reset master" if is_old else "reset binary logs and gtids")

        return by_name(purged, reset)


class MysqlTriggers(MysqlFeed):
    method = "trigger"
    follows_bags = False
    leaves_traces = True
    rights = "trigger, create, drop, insert, update, delete on shop.*"

    def lapses(self):
        sql = self.database.native_sql

        def dropped(change):
            sql("".join(f"drop trigger {name}; " for name in self._ours("trigger")) + change)

        def dropped_for_a_while(change):
            shown = [f"show create trigger {name}" for name in self._ours("trigger")]
            triggers = [self.database.rows(each)[0][2] for each in shown]
            dropped(change)
            for trigger in triggers:
                sql(trigger)

        def lost_entries(change):
            sql(change + "".join(f"; delete from {name}" for name in self._ours("table")))

        def lost_table(change):
            sql("".join(f"drop table {name}; " for name in self._ours("table")) + change)

        return by_name(dropped, dropped_for_a_while, lost_entries, lost_table)
