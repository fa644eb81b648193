"""Ways to install martsync as a user does, outside the checkout."""

import os
import subprocess
import sys

from .run import REPOSITORY


def run(*command, cwd=None, env=None):
    """The output of a command that must succeed."""
    environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "VIRTUAL_ENV")}
    done = subprocess.run(
        command, cwd=cwd, env=environment | (env or {}), capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, (
        f"{command} exited with {done.returncode}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    )
    return done.stdout


def make_wheel(build, folder):
    run(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        REPOSITORY,
        "--no-deps",
        "--wheel-dir",
        folder,
        f"-Ccmake.define.MARTSYNC_BUILD={build}",
    )
    (wheel,) = folder.glob("martsync-*.whl")
    return wheel


def environment_with(requirement, folder):
    """A new virtual environment that has nothing else. Returns its bin folder."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        folder / "bin/python",
        "install",
        "--no-compile",
        requirement,
    )
    return folder / "bin"


def libraries_of(program):
    """The paths of all that it loads."""
    lines = run("ldd", program).splitlines()
    return [os.path.realpath(line.split()[2]) for line in lines if "=>" in line]
