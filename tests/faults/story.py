"""One project, its books, and the runs that try to keep up with them."""

import json
import time
from collections import Counter
from contextlib import contextmanager

from tests.faults.audit import Audit
from tests.harness.project import Folder
from tests.harness.run import KILLED
from tests.harness.serve import LISTEN
from tests.harness.waiting import wait_until

_FAILPOINTS = [
    "after_lock",
    "after_snapshot",
    "mid_read",
    "mid_read@2",
    "after_stage",
    "after_stage@2",
    "before_publish",
    "mid_apply",
    "mid_apply@2",
    "mid_model",
    "mid_model@2",
    "before_commit",
    "after_commit",
]
_FIRST_BUILDS = ["before_model_commit", "after_model_commit", "before_model_commit@2"]


class Story(Folder):
    """What martsync writes on this machine, but for its local files, is in the folder `disk`."""

    def __init__(self, path, way, warehouse, chance):
        super().__init__(path)
        self.way, self.books, self.warehouse, self.chance = way, way.books, warehouse, chance
        self.audit = Audit(self)
        self.tally = Counter()  # Faults that really struck.
        self.has_lake = chance.random() < 0.5
        self.failpoints = _FAILPOINTS + ["before_acknowledge"] * way.is_followed
        self.seconds = 0.2  # Of the last whole run.
        self.confirmed = 0  # The last state of which a run has said that it arrived.
        self.together = False  # First loads, and tables that fail, go their own way.
        self.env["MARTSYNC_LOCK_WAIT"] = "1"
        if chance.random() < 0.5:
            self.split_tables()
        (path / "disk").mkdir(exist_ok=True)
        self.configure()

    def configure(self, **source_settings):
        source, accounts, others = self.way.settings()
        accounts = accounts | {"history": True} | ({"lake": "disk/lake"} if self.has_lake else {})
        project = {
            "sources": {"shop": source | source_settings},
            "warehouse": self.warehouse.url,
            "tables": {"shop.accounts": accounts, **others},
            "models": self.audit.models(),
            "serve": LISTEN,
        }
        self.write(json.dumps(project, indent=1))

    def some_failpoint(self):
        return self.chance.choice(self.failpoints + _FIRST_BUILDS * (self.confirmed == 0))

    def missed(self, failpoint):
        """Not every way passes every place, and a run that is not struck proves little."""
        if failpoint in self.failpoints:
            self.failpoints.remove(failpoint)

    def wait_a_part_of_a_run(self):
        time.sleep(self.chance.uniform(0.1, 1) * self.seconds)

    @contextmanager
    def running(self, **options):
        """Changes the books and starts a run, which `end` is to be given."""
        self.way.change()
        with self.start(*self.way.command(self, self.confirmed), **options) as run:
            run.state = self.books.latest
            yield run

    @contextmanager
    def in_mid_run(self):
        """Gives a run that stands at a failpoint, or has got to some moment of its own."""
        marker = self.path / "paused"
        if self.chance.random() < 0.3:
            with self.running() as run:
                self.wait_a_part_of_a_run()
                yield run, lambda: None
            return
        with self.running(failpoint=f"{self.some_failpoint()}:pause={marker}") as run:
            wait_until(lambda: marker.exists() or run.has_ended(), "martsync pauses")
            yield run, lambda: marker.unlink(missing_ok=True)
        marker.unlink(missing_ok=True)

    def end(self, run, *statuses):
        """Waits for a run, which may also end well."""
        result = run.finish().expect(0, *statuses)
        if result.status == 0:
            self.confirmed = max(self.confirmed, run.state)
        self.together &= result.status in (0, KILLED)
        return result

    def inspect(self):
        return self.audit.damaged(self.confirmed, self.together)

    def heal(self):
        """What the faults left is sound, and one run mends it."""
        self.inspect()
        with self.running() as run:
            started = time.monotonic()
            self.end(run)
            self.seconds = time.monotonic() - started
        self.audit.healed()
        self.together = True
        self.tally["heals"] += 1

    def assert_nothing_is_left_over(self):
        copies = [f"shop.{table}" for table in (*self.way.tables, "accounts__history")]
        found = [name for name in self.warehouse.tables() if not name.startswith("martsync.")]
        assert found == sorted([*copies, *self.audit.models()])
        if self.has_lake:
            self.audit.lake()
        self.report("verify")
