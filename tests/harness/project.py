"""A folder in which martsync runs, and a project that syncs the source `shop` from there."""

import json
import os
import textwrap

from .judge import differences
from .run import PausedRun, Run, run_on_terminal


class Folder:
    def __init__(self, path):
        self.path = path
        self.env = {}

    def write(self, text, name="martsync.yaml"):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(textwrap.dedent(text).lstrip("\n"))

    def start(self, *arguments, failpoint=None, wrapper=()):
        env = {**self.env, **({"MARTSYNC_FAILPOINT": failpoint} if failpoint else {})}
        return Run(self.path, arguments, env, wrapper)

    def run(self, *arguments, **options):
        with self.start(*arguments, **options) as run:
            return run.finish()

    def run_on_terminal(self, *arguments):
        return run_on_terminal(self.path, arguments)

    def report(self, *arguments, status=0):
        """Runs a command for its JSON result, which must agree with its exit status."""
        result = self.run(*arguments, "--format", "json").expect(status)
        assert result.json["ok"] == (status == 0)
        return result

    def sync(self, *arguments):
        return self.report("sync", *arguments)

    def failed_sync(self, *arguments):
        return self.report("sync", *arguments, status=1)

    def sync_paused_at(self, failpoint, *arguments):
        return PausedRun(self.path, ["sync", *arguments, "--format", "json"], self.env, failpoint)

    def split_tables(self):
        """Makes a table of a few thousand rows take the parallel paths of a big one."""
        self.env["MARTSYNC_PART_BYTES"] = "16384"


class Project(Folder):
    def __init__(self, path, source, warehouse):
        super().__init__(path)
        self.source = source
        self.warehouse = warehouse
        # Nearly every table here is tiny, and would never take the ways of one that is not.
        self.env["MARTSYNC_SMALL_ROWS"] = os.environ.get("MARTSYNC_TEST_SMALL_ROWS", "1")
        self.settings = {}  # More top-level keys, for `configure` to write.
        self.configure()

    def configure(self, tables=None, **source_settings):
        """Writes the project file. Settings are given as JSON, which is YAML too."""
        source = {"url": self.source.url, **source_settings}
        lines = ["sources:", f"  shop: {json.dumps(source)}", f"warehouse: {self.warehouse.url}"]
        lines += [f"{key}: {json.dumps(value)}" for key, value in self.settings.items()]
        if tables:
            lines.append("tables:")
            lines += [f"  {json.dumps(name)}: {json.dumps(it)}" for name, it in tables.items()]
        self.write("\n".join(lines) + "\n")

    def hold_small_tables(self):
        """Lets small tables be compared in memory, as they are for users."""
        del self.env["MARTSYNC_SMALL_ROWS"]

    def copy(self, table):
        """The rows of a source table's copy, comparable with `source.contents(table)`."""
        return self.warehouse.contents(target_of(table))

    def copies(self):
        """Every table in the warehouse but martsync's state. Left-over staging shows here."""
        return [name for name in self.warehouse.tables() if not name.startswith("martsync.")]

    def logged(self, kind):
        """The messages of one kind in the run log, oldest first."""
        query = f"select message from martsync.events where kind = '{kind}' order by happened_at"
        return [message for (message,) in self.warehouse.rows(query)]

    def assert_exact(self, *tables, target=None, kept=()):
        """Judges the named tables, or else every table of the source."""
        __tracebackhide__ = True
        tables = tables or self.source.tables()
        assert tables, "the source has no table to judge"
        lines = [
            line
            for table in tables
            for line in differences(
                self.source, table, self.warehouse, target or target_of(table), kept
            )
        ]
        assert not lines, "\n".join(lines)


def target_of(table):
    return f"shop_{table}" if "." in table else f"shop.{table}"
