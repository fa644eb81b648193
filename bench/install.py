"""Installs each peer, once, into a folder of its own under .deps/peers."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
PEERS = REPOSITORY / ".deps" / "peers"


class UnavailableError(Exception):
    """A tool cannot be had on this machine. The message says why."""


def install_python_packages(folder: Path, packages: Sequence[str], python: str) -> None:
    """Makes `folder` a virtual environment of that interpreter, which holds the packages."""

    def install() -> None:
        _run(folder, python, "-m", "venv", str(folder))
        pip = [str(folder / "bin" / "python"), "-m", "pip", "install", "-q"]
        _run(folder, *pip, "--only-binary=:all:", *packages)

    _install_once(folder, packages, install)


def unpack_debian_packages(folder: Path, packages: Sequence[str]) -> None:
    """Unpacks the packages under `folder`, which needs no root and leaves the system alone."""

    def install() -> None:
        _run(folder, "apt-get", "download", *packages)
        for archive in folder.glob("*.deb"):
            _run(folder, "dpkg-deb", "--extract", archive.name, ".")

    _install_once(folder, packages, install)


def install_maven_packages(folder: Path, packages: Sequence[str], program: Path) -> None:
    """Puts the packages and all that they need in `folder`/lib, and compiles `program` there."""

    def install() -> None:
        wanted = "".join(
            "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>"
            "</dependency>".format(*package.split(":"))
            for package in packages
        )
        (folder / "pom.xml").write_text(
            "<project><modelVersion>4.0.0</modelVersion><groupId>bench</groupId><artifactId>peer"
            f"</artifactId><version>1</version><dependencies>{wanted}</dependencies></project>"
        )
        _run(folder, "mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=lib")
        _run(folder, "javac", "-cp", "lib/*", "-d", ".", str(program))

    _install_once(folder, packages, install)


def _install_once(folder: Path, packages: Sequence[str], install: Callable[[], None]) -> None:
    receipt, wanted = folder / "installed.txt", " ".join(packages)
    if receipt.exists() and receipt.read_text() == wanted:
        return
    print(f"installing {wanted} into {folder.relative_to(REPOSITORY)}", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    install()
    receipt.write_text(wanted)


def _run(folder: Path, *command: str) -> None:
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    except OSError as error:
        raise UnavailableError(f"will not install: {error}") from error
    if done.returncode != 0:
        lines = (done.stdout + done.stderr).strip().splitlines() or [f"exit {done.returncode}"]
        errors = [line for line in lines if line.lower().startswith(("error", "e: "))]
        raise UnavailableError(f"will not install: {(errors or lines)[-1]}")
