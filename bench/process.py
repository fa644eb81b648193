"""Runs one command, measuring its wall time and the peak memory of its whole process tree."""

import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

_FIRST_PAUSE = 0.002
_LONGEST_PAUSE = 0.05


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str | Path]
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_bytes: int
    status: int | None  # None when it was stopped at the time limit.
    output: str
    errors: str

    @property
    def last_words(self) -> str:
        """The end of each stream, which is where tools say why they failed, on one plain line."""
        plain = (re.sub(r"\x1b\[[0-9;]*m", "", text) for text in (self.errors, self.output))
        return " ".join(" ".join(text.split())[-300:] for text in plain).strip()


def measure(command: Command, folder: Path, limit: float) -> Finished:
    """Runs in `folder`, with the command's environment and no other. Leaves no process behind."""
    output, errors = folder / "stdout.log", folder / "stderr.log"
    with output.open("wb") as stdout, errors.open("wb") as stderr:
        started = time.perf_counter()
        process = subprocess.Popen(
            command.arguments,
            cwd=folder,
            env=command.environment,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
    try:
        ended, peak = _watch(process.pid, started + limit)
        seconds = time.perf_counter() - started
    finally:
        _kill_tree(process.pid)
        process.wait()
    return Finished(
        seconds,
        peak,
        process.returncode if ended else None,
        output.read_text(errors="replace"),
        errors.read_text(errors="replace"),
    )


def _watch(pid: int, deadline: float) -> tuple[bool, int]:
    """Waits for the exit or the deadline. Returns whether it exited, and the peak memory.

    Memory is sampled, because wait4's figure covers one process only and starts from the size
    of the parent that forked it. Each process's high-water mark catches peaks between samples.
    """
    exited = threading.Event()

    def await_exit() -> None:
        with suppress(ChildProcessError):  # It was stopped at the deadline, and is gone.
            os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        exited.set()

    threading.Thread(target=await_exit, daemon=True).start()
    peak, pause = 0, _FIRST_PAUSE
    while time.perf_counter() < deadline:
        sizes = [_memory(member) for member in _tree(pid)]
        peak = max(peak, sum(now for now, _ in sizes), *(highest for _, highest in sizes))
        if exited.wait(pause):
            return True, peak
        pause = min(pause * 1.2, _LONGEST_PAUSE)
    return False, peak


def peak_bytes(pid: int) -> int:
    """Of a process that is still running."""
    return _memory(pid)[1]


def _tree(pid: int) -> list[int]:
    members = [pid]
    with suppress(OSError):  # A process or a thread may end while it is being read.
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                for child in (thread / "children").read_text().split():
                    members += _tree(int(child))
    return members


def _memory(pid: int) -> tuple[int, int]:
    """Resident bytes now, and at their highest. Both are zero for a process that has ended."""
    sizes = {"VmRSS": 0, "VmHWM": 0}
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            name, _, value = line.partition(":")
            if name in sizes:
                sizes[name] = int(value.split()[0]) * 1024
    return sizes["VmRSS"], sizes["VmHWM"]


def _kill_tree(pid: int) -> None:
    """Orphans are found by their group, and children that left the group by their parent."""
    for member in _tree(pid):
        with suppress(ProcessLookupError):
            os.kill(member, signal.SIGKILL)
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
