"""Warehouses that a story can put back, on disks that it can fill."""

import shutil
from contextlib import ExitStack, closing, contextmanager

import psycopg

from tests.harness.disk import ServerDisk, can_mount
from tests.harness.postgres_database import PostgresDatabase


def _as_admin(server, *statements):
    with psycopg.connect(server.url(), autocommit=True) as admin:
        for statement in statements:
            admin.execute(statement)


@contextmanager
def postgres_warehouse(server):
    """Its `disk` is a ServerDisk, where the server's account may mount one."""
    with ExitStack() as stack:
        disk, options = None, ""
        if can_mount(**{name: it for name, it in server.account.items() if it != []}):
            disk = stack.enter_context(closing(ServerDisk(server.directory, server.account)))
            _as_admin(server, f"create tablespace small location '{disk.path}'")
            stack.callback(_as_admin, server, "drop tablespace small", "checkpoint")
            options = "tablespace small"
        warehouse = PostgresDatabase(server, "dw", owner="loader", user="loader", options=options)
        warehouse.disk = disk
        stack.callback(server.drop_database, "backup")
        yield stack.enter_context(closing(warehouse))


def back_up(story):
    """Gives the function that puts the warehouse and its lake back as they are now."""
    disk, backup = story.path / "disk", story.path / "backup"
    server = getattr(story.warehouse, "server", None)
    shutil.copytree(disk, backup)
    if server:
        _as_admin(server, "create database backup template dw owner loader")

    def restore():
        shutil.rmtree(disk)
        backup.rename(disk)
        if server:
            server.drop_database("dw")
            _as_admin(server, "alter database backup rename to dw")

    return restore
