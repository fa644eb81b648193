"""A throwaway PostgreSQL server on a free loopback port, for tests and benchmarks."""

from __future__ import annotations

import os
import pwd
import shutil
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import psycopg
from psycopg import sql

from .server import Server

# The superuser needs no password. Every other role does, so that a wrong one can be tried.
_HBA = """\
host all         postgres 127.0.0.1/32 trust
host replication postgres 127.0.0.1/32 trust
host all         all      127.0.0.1/32 scram-sha-256
"""


def find_bin_dir() -> Path:
    if chosen := os.environ.get("MARTSYNC_TEST_POSTGRES_BIN"):
        return Path(chosen)
    debian = list(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if debian:
        return max(debian, key=lambda path: float(path.parts[-3])).parent
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    raise RuntimeError("PostgreSQL's server is not installed; ./dev test installs it")


def _server_account() -> dict[str, Any]:
    """Arguments for subprocess that leave root behind: PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    try:
        account = pwd.getpwnam("postgres")
    except KeyError:
        account = pwd.getpwnam("nobody")
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


class PostgresServer(Server):
    """A UTF-8 server with the superuser `postgres`.

    Under root it runs as the account `postgres`, which must be able to reach the directory.
    """

    engine = "postgres"
    stop_signal = signal.SIGINT
    crash_signal = signal.SIGQUIT

    def __init__(
        self, settings: Mapping[str, object] | None = None, directory: Path | str | None = None
    ) -> None:
        self.bin_dir = find_bin_dir()
        super().__init__(settings, directory)
        self.account = _server_account()

    @property
    def version(self) -> int:
        """The major one, once it has started."""
        return int((self.data_dir / "PG_VERSION").read_text())

    def url(self, database: str = "postgres", user: str = "postgres", password: str = "") -> str:
        login = quote(user, safe="") + (":" + quote(password, safe="") if password else "")
        return f"postgresql://{login}@127.0.0.1:{self.port}/{quote(database, safe='')}"

    def create_database(self, name: str) -> str:
        """Creates the database unless it exists, and returns its URL."""
        with psycopg.connect(self.url(), autocommit=True) as admin:
            if not admin.execute("select from pg_database where datname = %s", [name]).rowcount:
                admin.execute(sql.SQL("create database {}").format(sql.Identifier(name)))
        return self.url(name)

    def drop_database(self, name: str) -> None:
        """Drops the database if it exists, ending its connections."""
        with psycopg.connect(self.url(), autocommit=True) as admin:
            statement = sql.SQL("drop database if exists {} with (force)")
            admin.execute(statement.format(sql.Identifier(name)))

    def copy_from(self, primary: PostgresServer, *, standby: bool = False) -> None:
        """Replaces the files of this stopped server with a backup of the running `primary`."""
        shutil.rmtree(self.data_dir, ignore_errors=True)
        self._own_directory()
        options = ["--checkpoint=fast", "--no-sync"] + ["--write-recovery-conf"] * standby
        self.run_tool("pg_basebackup", "--dbname", primary.url(), *options)

    def run_tool(self, program: str, *arguments: str) -> None:
        """Runs one of PostgreSQL's programs on the data directory, as the server's account."""
        command = [str(self.bin_dir / program), "-D", str(self.data_dir), *arguments]
        done = subprocess.run(command, cwd="/", capture_output=True, text=True, **self.account)
        if done.returncode != 0:
            raise RuntimeError(f"{program} failed in {self.directory}:\n{done.stderr}")

    def _own_directory(self) -> None:
        self.directory.mkdir(parents=True, exist_ok=True)
        if self.account:
            os.chown(self.directory, self.account["user"], self.account["group"])

    def _initialize(self) -> None:
        if not (self.data_dir / "PG_VERSION").exists():
            self._own_directory()
            self.run_tool("initdb", "-Upostgres", "-EUTF8", "--locale=C.UTF-8", "--no-sync")
            (self.data_dir / "pg_hba.conf").write_text(_HBA)

    def _command(self) -> list[str]:
        settings = {
            "timezone": "UTC",
            "password_encryption": "scram-sha-256",
            **self.settings,
            "port": self.port,
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        return [str(self.bin_dir / "postgres"), "-D", str(self.data_dir), *options]

    def _is_ready(self, pid: int) -> bool:
        """Reads the status from the lock file, as pg_ctl does."""
        try:
            lines = (self.data_dir / "postmaster.pid").read_text().splitlines()
        except FileNotFoundError:
            return False
        return len(lines) >= 8 and lines[0] == str(pid) and lines[7].strip() == "ready"
