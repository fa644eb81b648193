"""One run of the martsync binary, and what it printed."""

import json
import os
import pty
import re
import select
import signal
import subprocess
import tempfile
import termios
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from .postgres_database import PASSWORD
from .waiting import DEADLINE_SECONDS, wait_until

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("MARTSYNC_BINARY", REPOSITORY / "build/martsync")).resolve()
KILLED = -signal.SIGKILL


class TableReport(SimpleNamespace):
    """One entry of "tables" in a JSON result."""

    @property
    def changes(self):
        return (self.inserted, self.updated, self.deleted)

    def told(self, kind):
        """The messages of its events of one kind."""
        return [event["message"] for event in self.events if event["kind"] == kind]

    @property
    def problem(self):
        assert self.error, f"{self.name} did not fail"
        return f"{self.error['message']} {self.error['hint']}"


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    def __post_init__(self):
        assert PASSWORD not in self.output, "a password was printed"

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def tables(self):
        return {table["name"]: TableReport(**table) for table in self.json["tables"]}

    def __getitem__(self, table):
        """The report on a table of the source `shop`."""
        return self.tables[f"shop.{table}"]

    def expect(self, *statuses):
        assert self.status in statuses, f"martsync exited with {self.status}:\n{self.output}"
        return self


def _environment(folder, extra):
    """Leaves out the user's own settings, so that a run reaches only what its test set up."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PG", "MARTSYNC_"))}
    return {**kept, "HOME": str(folder), "no_proxy": "127.0.0.1", **extra}


class Run:
    """A running martsync. Leaving the `with` block kills it if it has not finished."""

    def __init__(self, folder, arguments, env, wrapper=()):
        with ExitStack() as stack:
            self._out, self._err = (stack.enter_context(tempfile.TemporaryFile()) for _ in "12")
            self._process = subprocess.Popen(
                [*wrapper, BINARY, *arguments],
                cwd=folder,
                env=_environment(folder, env),
                stdin=subprocess.DEVNULL,
                stdout=self._out,
                stderr=self._err,
            )
            self._files = stack.pop_all()
        self.pid = self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        self._files.close()

    def has_ended(self):
        return self._process.poll() is not None

    def stderr_so_far(self):
        return os.pread(self._err.fileno(), 1 << 24, 0).decode(errors="replace")

    def send(self, number):
        """Returns once the process has taken the signal."""
        self._process.send_signal(number)
        status = Path(f"/proc/{self.pid}/status")
        wait_until(
            lambda: self.has_ended() or re.search(r"ShdPnd:\s+0+\n", status.read_text()),
            "martsync takes the signal",
        )

    def finish(self):
        wait_until(self.has_ended, "martsync exits")
        return Result(self._process.returncode, _text(self._out), _text(self._err))


class PausedRun(Run):
    """A run that stands at a failpoint from the start of the `with` block until `finish`."""

    def __init__(self, folder, arguments, env, failpoint):
        self._marker = folder / "paused"
        pause = {"MARTSYNC_FAILPOINT": f"{failpoint}:pause={self._marker}"}
        super().__init__(folder, arguments, {**env, **pause})

    def __enter__(self):
        with ExitStack() as on_failure:
            on_failure.push(self)
            wait_until(lambda: self._marker.exists() or self.has_ended(), "martsync pauses")
            assert not self.has_ended(), f"the failpoint was not hit:\n{self.finish().output}"
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        super().__exit__()
        self._marker.unlink(missing_ok=True)

    def finish(self):
        self._marker.unlink(missing_ok=True)
        return super().finish()


def run_on_terminal(folder, arguments):
    """The Result's stdout is all that reached the screen, less the escape sequences."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (40, 200))
    process = subprocess.Popen(
        [BINARY, *arguments],
        cwd=folder,
        env=_environment(folder, {"TERM": "xterm"}),
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
    )
    os.close(terminal)
    shown = b""
    try:
        with suppress(OSError):  # Reading fails once the process has closed the terminal.
            while select.select([screen], [], [], DEADLINE_SECONDS)[0]:
                shown += os.read(screen, 65536)
        process.wait(DEADLINE_SECONDS)
    finally:
        process.kill()
        os.close(screen)
    text = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", shown.decode())
    return Result(process.returncode, re.sub(r"\r+\n?", "\n", text), "")


def _text(file):
    file.seek(0)
    return file.read().decode()
