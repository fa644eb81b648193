"""Disks that really fill: small file systems, in a mount namespace that nothing else sees."""

import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache

NO_MOUNTS = "this account may not mount a small disk of its own"
_OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


@cache
def can_mount(**account):
    mount = [*_OWN_MOUNTS, "mount", "-t", "tmpfs", "small", tempfile.gettempdir()]
    return (
        shutil.which("unshare") is not None
        and subprocess.run(mount, cwd="/", capture_output=True, **account).returncode == 0
    )


def _leave_room(room):
    """A command that shrinks the file system of the folder `disk`."""
    return f"mount -o remount,size=$(($(df -B1 --output=used disk | tail -1) + {room})) small disk"


def small_disk(room):
    """A wrapper for one run, in which the folder `disk` has only `room` more bytes."""
    script = f"""
        mv disk before && mkdir disk after && mount -t tmpfs small disk && cp -r before/. disk &&
            echo > disk/.in_use && {_leave_room(room)} || exit 99
        "$@"; status=$?
        rm disk/.in_use; cp -r disk/. after && umount disk && rm -r before disk && mv after disk &&
            exit $status"""
    return [*_OWN_MOUNTS, "bash", "-c", script, "-"]


class ServerDisk:
    """A folder for a running server, which reaches it through the shell that keeps it mounted."""

    def __init__(self, folder, account):
        self._shell = subprocess.Popen(
            [*_OWN_MOUNTS, "sh"],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            **account,
        )
        self._run("mkdir -p disk && mount -t tmpfs -o size=1g small disk")
        self.path = f"/proc/{self._shell.pid}/cwd/disk"

    def close(self):
        self._shell.communicate()

    @contextmanager
    def with_room(self, room):
        self._run(_leave_room(room))
        try:
            yield
        finally:
            self._run("mount -o remount,size=1g small disk")

    def _run(self, command):
        print(f"{command}; echo $?", file=self._shell.stdin, flush=True)
        assert self._shell.stdout.readline() == "0\n", f"{command} failed"
