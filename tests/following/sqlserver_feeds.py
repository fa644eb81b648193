"""SQL Server's triggers, as the tests see them."""

from tests.following.feeds import Feed, by_name
from tests.harness.sqlserver_database import SqlServerDatabase


class _SqlServerWithTriggers(SqlServerDatabase):
    def tables(self):
        return [name for name in super().tables() if not name.startswith("_martsync_")]


class SqlServerTriggers(Feed):
    method = "trigger"
    follows_bags = False
    sees_truncate = False
    leaves_traces = True

    def __init__(self):
        super().__init__(_SqlServerWithTriggers())

    def _ours(self, view):
        query = f"select name from sys.{view} where left(name, 10) = '_martsync_'"
        return [name for (name,) in self.database.run(query)]

    def traces(self):
        return sorted(self._ours("objects"))

    def backlog(self):
        count = "select count(*) from {} where id > 0"
        return sum(self.database.value(count.format(name)) for name in self._ours("tables"))

    def lapses(self):
        run = self.database.run

        def switch(state):
            run(*(f"alter table orders {state} trigger {name}" for name in self._ours("triggers")))

        def disabled(change):
            switch("disable")
            run(change)

        def disabled_for_a_while(change):
            disabled(change)
            switch("enable")

        def lost_entries(change):
            run(change, *(f"delete from {name}" for name in self._ours("tables")))

        return by_name(disabled, disabled_for_a_while, lost_entries)
