"""What every throwaway server has: a folder, a free loopback port, a process and a log."""

import shutil
import signal
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

_START_SECONDS = 300  # A kept directory may have a long crash recovery ahead of it.


def free_port() -> int:
    """A loopback port on which nothing listens at this moment."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Server(ABC):
    """Runs for the length of a `with` block. `settings` is read at every start.

    A given `directory` is kept and reused; otherwise a temporary one is made and removed.
    """

    engine: ClassVar[str]
    stop_signal: ClassVar[signal.Signals]
    crash_signal: ClassVar[signal.Signals]

    def __init__(self, settings: Mapping[str, object] | None, directory: Path | str | None) -> None:
        self.settings = dict(settings or {})
        self.port = 0
        self._temporary = directory is None
        prefix = f"martsync-{self.engine}-"
        self.directory = Path(directory or tempfile.mkdtemp(prefix=prefix)).resolve()
        self.data_dir = self.directory / "data"
        self.log_file = self.directory / "server.log"
        self.account: dict[str, Any] = {}  # Arguments for subprocess that choose the user.
        self._process: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def _initialize(self) -> None:
        """Makes the data directory, unless it is there."""

    @abstractmethod
    def _command(self) -> list[str]:
        """Runs the server in the foreground, on `port`."""

    @abstractmethod
    def _is_ready(self, pid: int) -> bool:
        """Must not ask the port, which could be a stranger's."""

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.stop(crash=self._temporary)
        if self._temporary:
            shutil.rmtree(self.directory)

    def start(self) -> None:
        """Returns once the server takes connections. Later starts keep the first one's port."""
        if self._process is not None:
            return
        self._initialize()
        # Another process may take a free port before the server binds it.
        for port in [self.port] if self.port else (free_port() for _ in range(3)):
            self.port = port
            if self._launch():
                return
        raise RuntimeError(f"{self.engine} did not start:\n{self.log_file.read_text()[-2000:]}")

    def stop(self, *, crash: bool = False) -> None:
        """Ends every connection. With `crash` there is no checkpoint: the next start recovers."""
        if self._process is not None:
            self._process.send_signal(self.crash_signal if crash else self.stop_signal)
            self._process.wait()
            self._process = None

    def restart(self) -> None:
        self.stop()
        self.start()

    def _launch(self) -> bool:
        with self.log_file.open("ab") as log:
            self._process = subprocess.Popen(
                self._command(),
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self.account,
            )
        deadline = time.monotonic() + _START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            if self._is_ready(self._process.pid):
                return True
            time.sleep(0.02)
        self.stop(crash=True)
        return False
