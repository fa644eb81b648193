"""Runs the martsync program as a child, and passes on its log, its result and its failure."""

import json
import logging
import os
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from .results import Error, Failed, Report, Table, UsageError

type StrPath = str | os.PathLike[str]

_logger = logging.getLogger("martsync")
_logger.addHandler(logging.NullHandler())


@cache
def program() -> Path:
    """The wheel puts it under the prefix that this package was installed in."""
    for prefix in Path(__file__).parents:
        if (prefix / "bin/martsync").is_file() and (prefix / "lib/martsync").is_dir():
            return prefix / "bin/martsync"
    raise Error("the martsync program is not installed with this package; install the wheel again")


def run[T: Table](
    words: Sequence[str],
    operands: Sequence[StrPath],
    table: type[T],
    project: StrPath | None,
    source: StrPath | None = None,
    warehouse: StrPath | None = None,
) -> Report[T] | None:
    """The report, if the command gives one. Raises unless the command succeeds."""
    command = [str(program()), *words, "--format", "json", "--log-format", "json"]
    if project is not None:
        command += ["--config", os.fspath(project)]
    # Other users can read a command line, but not the environment.
    environment = dict(os.environ)
    for option, url in (("from", source), ("to", warehouse)):
        if url is not None:
            environment[variable := f"MARTSYNC_{option.upper()}"] = os.fspath(url)
            command += [f"--{option}", f"${{{variable}}}"]
    if operands:
        command += ["--", *(os.fspath(operand) for operand in operands)]

    status, output, errors = _communicate(command, environment)
    result = json.loads(output) if output and status >= 0 else {}
    report = None
    if "tables" in result:
        report = Report(**result | {"tables": [table(**entry) for entry in result["tables"]]})
    if status == 2:
        raise UsageError("\n".join(errors))
    if status != 0:
        failure = Failed("\n".join(errors) or f"martsync {words[0]} ended with status {status}")
        failure.report = report
        raise failure
    return report


def _communicate(command: list[str], environment: dict[str, str]) -> tuple[int, bytes, list[str]]:
    errors = []
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
        ) as child,
    ):
        try:
            for line in child.stderr or ():
                level, message = _entry(line.decode(errors="replace"))
                _logger.log(level, "%s", message)
                errors += [message] if level == logging.ERROR else []
            child.wait()
        except BaseException:
            _stop(child)
            raise
        output.seek(0)
        return child.returncode, output.read(), errors


def _entry(line: str) -> tuple[int, str]:
    """What is not JSON comes from the loader or a driver."""
    with suppress(ValueError, TypeError, KeyError):
        entry = json.loads(line)
        return logging.getLevelNamesMapping()[entry["level"].upper()], entry["message"]
    return logging.ERROR, line.rstrip()


def _stop(child: subprocess.Popen[bytes]) -> None:
    """A Ctrl-C at a terminal reaches the child too, and a second signal would end it at once."""
    try:
        with suppress(subprocess.TimeoutExpired):
            child.communicate(timeout=0.25)
        child.terminate()
        child.communicate()
    finally:
        child.kill()
