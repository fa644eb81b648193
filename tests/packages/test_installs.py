"""Each way to install martsync gives one that works, with no build in reach."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.harness.installs import environment_with, libraries_of, make_wheel, run
from tests.harness.run import REPOSITORY

pytestmark = pytest.mark.sources("postgres")
long = pytest.mark.long

EXAMPLE = REPOSITORY / "examples/library"
GLIBC = re.compile(r"/lib(c|m|dl|rt|pthread|resolv)\.so")


def try_environment(programs, orders, folder):
    assert "mart.sales_by_city" in run(programs / "martsync", "demo", cwd=folder)
    job = shutil.copy(Path(__file__).with_name("python_job.py"), folder)
    assert run(programs / "python", job, orders.url, cwd=folder) == "done\n"
    borrowed = [
        path
        for path in libraries_of(programs / "martsync")
        if not path.startswith(str(programs.parent)) and not GLIBC.search(path)
    ]
    assert borrowed == []


def try_example(project, folder, *options):
    run("cmake", "-S", project, "-B", folder / "b", "-G", "Ninja", *options)
    run("cmake", "--build", folder / "b", "--target", "weather")
    (program,) = (folder / "b").rglob("weather")
    assert run(program, "weather.duckdb", cwd=folder).splitlines() == [
        "weather.readings: 3 inserted, 0 updated",
        "mart.rain: 2 inserted, 0 updated",
        "weather.readings: 0 inserted, 1 updated",
        "mart.rain: 0 inserted, 1 updated",
        "LIMA no reading",
        "OSLO 6.5",
    ]
    return program


def test_the_example_builds_against_an_installed_copy(build, tmp_path):
    run("cmake", "--install", build, "--prefix", tmp_path / "prefix")
    source = shutil.copytree(EXAMPLE, tmp_path / "example")
    program = try_example(source, tmp_path, f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix")
    for each in (program, tmp_path / "prefix/bin/martsync"):
        assert not [path for path in libraries_of(each) if path.startswith(str(REPOSITORY))]


@long
def test_the_example_builds_by_fetch_content(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 4.4)
        project(user LANGUAGES CXX)
        include(FetchContent)
        FetchContent_Declare(martsync GIT_REPOSITORY file://{REPOSITORY}
            GIT_TAG {head()} EXCLUDE_FROM_ALL)
        FetchContent_MakeAvailable(martsync)
        add_executable(weather {shutil.copy(EXAMPLE / "weather.cpp", tmp_path)})
        target_link_libraries(weather PRIVATE martsync::martsync)""")
    try_example(tmp_path, tmp_path, "-DCMAKE_BUILD_TYPE=None")


def head():
    return run("git", "rev-parse", "HEAD", cwd=REPOSITORY).strip()


def test_the_wheel_works_in_a_clean_environment(build, orders, tmp_path):
    wheel = make_wheel(build, tmp_path)
    programs = environment_with(wheel, tmp_path / "venv")
    assert run(programs / "martsync", "--version").split() == wheel.name.split("-")[:2]
    try_environment(programs, orders, tmp_path)


@long
def test_a_git_url_works_in_a_clean_environment(orders, tmp_path):
    programs = environment_with(f"git+file://{REPOSITORY}@{head()}", tmp_path / "venv")
    try_environment(programs, orders, tmp_path)


@long
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a clean root")
def test_the_deb_works_in_a_clean_root(build, orders, tmp_path):
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("martsync_*.deb")
    root = tmp_path / "root"
    sources = run("apt-get", "indextargets", "--format", "$(RELEASE) $(REPO_URI)")
    release, mirror = min(sources.splitlines(), key=len).split()
    run("debootstrap", "--variant=minbase", release, root, mirror)
    shutil.copy(package, root / "tmp")

    def inside(script, user="root"):
        return run(
            "chroot",
            f"--userspec={user}",
            root,
            "sh",
            "-ec",
            script,
            env={"DEBIAN_FRONTEND": "noninteractive", "HOME": "/var/lib/martsync"},
        )

    inside("apt-get update; apt-get install --yes --no-install-recommends /tmp/martsync_*.deb")
    # The loader finds a program's own folder through /proc.
    run("mount", "-t", "proc", "proc", root / "proc")
    try:
        assert "mart.sales_by_city" in inside("cd; martsync demo", "martsync")
        inside(f"cd; martsync sync --from '{orders.url}'", "martsync")
        assert "200" in inside("cd; martsync status --to warehouse.duckdb", "martsync")
    finally:
        run("umount", root / "proc")
    files = inside("dpkg --listfiles martsync")
    for path in ("systemd/system/martsync.service", "man1/martsync.1", "completions/martsync"):
        assert path in files
    inside("dpkg --purge martsync; test ! -e /usr/lib/martsync")
