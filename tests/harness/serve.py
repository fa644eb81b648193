"""A running `martsync serve`, on a port of its own choosing, with a clock that the test sets."""

import json
import re
import signal
from datetime import UTC, datetime
from http.client import HTTPConnection
from types import SimpleNamespace

from .waiting import DEADLINE_SECONDS, wait_until

TOKEN = "a-token-for-tests"
LISTEN = {"listen": "127.0.0.1:0", "token": TOKEN}


def micros(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()) * 1_000_000


def set_clock(folder, text):
    """From now on, serve in this folder takes `text`, in UTC, for the time."""
    folder.write(text, "clock.new")
    (folder.path / "clock.new").replace(folder.path / "clock")
    folder.env["MARTSYNC_CLOCK"] = str(folder.path / "clock")


class Serve:
    """Leaving the `with` block kills it if it has not been stopped."""

    def __init__(self, folder, *arguments, **options):
        self.folder = folder
        self.run = folder.start("serve", *arguments, **options)

    def __enter__(self):
        wait_until(lambda: "Listening" in self.log or self.run.has_ended(), "serve listens")
        assert not self.run.has_ended(), self.log
        self.port = int(re.search(r"Listening on \S+:(\d+)", self.log)[1])
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    def __exit__(self, *_):
        self.run.__exit__()

    @property
    def log(self):
        return self.run.stderr_so_far()

    def request(self, path, body=None, token=None, **headers):
        """A POST if there is a body. Underscores in the names of headers stand for dashes."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        connection = HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE_SECONDS)
        try:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            return SimpleNamespace(status=response.status, text=response.read().decode())
        finally:
            connection.close()

    def get(self, path):
        response = self.request(path)
        assert response.status == 200, response.text
        return json.loads(response.text)

    def query(self, sql):
        """The lines of the answer."""
        response = self.request("/api/query", sql.encode(), TOKEN)
        assert response.status == 200, response.text
        return [json.loads(line) for line in response.text.splitlines()]

    def runs(self):
        """The run log, oldest first."""
        return self.get("/api/runs")[::-1]

    def wait_until_idle(self, at=None):
        """Until it has found nothing to do: at the time `at`, or else at any."""

        def is_idle():
            assert not self.run.has_ended(), self.log
            status = self.get("/api/status")
            looked = status["looked_at"] == micros(at) if at else status["looked_at"] > 0
            return looked and not status["running"]

        wait_until(is_idle, f"serve is idle at {at}")

    def advance(self, text):
        set_clock(self.folder, text)
        self.wait_until_idle(text)

    def reload(self):
        """What it logs of the outcome."""

        def outcomes():
            return re.findall(r"^(?:Reloaded|The project stays).*", self.log, re.MULTILINE)

        before = len(outcomes())
        self.run.send(signal.SIGHUP)
        wait_until(lambda: len(outcomes()) > before, "serve reloads")
        return outcomes()[-1]

    def stop(self):
        self.run.send(signal.SIGTERM)
        return self.run.finish().expect(0)
