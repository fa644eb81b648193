"""A throwaway MariaDB or MySQL server on a free loopback port, for tests and benchmarks."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pymysql
from pymysql.constants import CLIENT

from .server import Server


def _find_program() -> Path:
    """Debian's MariaDB, unless MARTSYNC_TEST_MYSQLD names another server's program."""
    name = os.environ.get("MARTSYNC_TEST_MYSQLD", "mariadbd")
    if program := shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin"):
        return Path(program).resolve()
    raise RuntimeError(f"{name} is not installed; ./dev test installs MariaDB's server")


class MysqlServer(Server):
    """A server whose `root` has no password."""

    engine = "mysql"
    stop_signal = signal.SIGTERM
    crash_signal = signal.SIGKILL

    def __init__(
        self, settings: Mapping[str, object] | None = None, directory: Path | str | None = None
    ) -> None:
        self.program = _find_program()
        self.is_mariadb = b"MariaDB" in subprocess.check_output([self.program, "--version"])
        super().__init__(settings, directory)
        self.socket = self.directory / "socket"

    def url(self, database: str, user: str, password: str) -> str:
        login = ":".join(quote(part, safe="") for part in (user, password))
        return f"mysql://{login}@127.0.0.1:{self.port}/{quote(database, safe='')}"

    def connect(self, database: str | None = None, **options: Any) -> Any:
        """As root, in autocommit mode. One call may run several statements."""
        return pymysql.connect(
            unix_socket=str(self.socket),
            user="root",
            database=database,
            autocommit=True,
            client_flag=CLIENT.MULTI_STATEMENTS,
            ssl_disabled=True,
            **options,
        )

    def execute(self, script: str, database: str | None = None) -> list[tuple[Any, ...]]:
        """Returns the rows of the last statement."""
        with closing(self.connect(database)) as connection:
            return run_script(connection, script)

    def _options(self) -> list[str]:
        settings = {
            **self.settings,
            "datadir": self.data_dir,
            "tmpdir": self.directory,
            **({"user": "root"} if os.geteuid() == 0 else {}),
        }
        return ["--no-defaults", *(f"--{name}={value}" for name, value in settings.items())]

    def _initialize(self) -> None:
        if (self.data_dir / "mysql").exists():
            return
        self.directory.mkdir(parents=True, exist_ok=True)
        if self.is_mariadb:
            installer = self.program.parent.parent / "bin/mariadb-install-db"
            options = ["--auth-root-authentication-method=normal", "--skip-test-db"]
            command = [str(installer), *self._options(), "--skip-name-resolve", *options]
        else:
            command = [str(self.program), *self._options(), "--initialize-insecure"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")

    def _command(self) -> list[str]:
        command = [str(self.program), *self._options(), f"--socket={self.socket}"]
        command += [f"--port={self.port}", "--bind-address=127.0.0.1", "--skip-name-resolve"]
        if not self.is_mariadb:
            command.append("--mysqlx=off")  # A second protocol, on a fixed port.
        return command

    def _is_ready(self, pid: int) -> bool:
        try:
            self.connect().close()
        except pymysql.OperationalError:
            return False
        return True


def run_script(connection: Any, script: str) -> list[tuple[Any, ...]]:
    """Returns the rows of the last statement."""
    with connection.cursor() as cursor:
        cursor.execute(script)
        rows = list(cursor.fetchall())
        while cursor.nextset():
            rows = list(cursor.fetchall())
    return rows
