"""Citus as a warehouse, on the cluster of MARTSYNC_TEST_CITUS_URL.

That is a superuser's URL of a database on the coordinator that has two workers or more. The tests
make databases and roles of their own on each node, named martsync_test_*, and drop them.
"""

import os
import secrets
from urllib.parse import urlsplit

import psycopg

from .postgres_database import PASSWORD, PostgresDatabase

CLUSTER_URL = os.environ.get("MARTSYNC_TEST_CITUS_URL", "")
NO_CLUSTER = "MARTSYNC_TEST_CITUS_URL is not set"


def _as_superuser(node, database, *statements):
    """Returns the rows of the last statement, if it has any."""
    host, port = node
    with psycopg.connect(
        CLUSTER_URL, host=host, port=port, dbname=database, autocommit=True
    ) as connection:
        for statement in statements:
            cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def cluster_nodes():
    """The coordinator and its workers, each as a host and a port."""
    url = urlsplit(CLUSTER_URL)
    coordinator = (url.hostname, url.port or 5432)
    query = "select * from citus_get_active_worker_nodes() order by 1, 2"
    return coordinator, _as_superuser(coordinator, None, query)


class CitusDatabase(PostgresDatabase):
    def __init__(self, last_worker_at=None):
        """`last_worker_at` is another way to that worker, for the other nodes to take."""
        self._coordinator, workers = cluster_nodes()
        self._nodes = [self._coordinator, *workers]
        self.name = self._owner = name = f"martsync_test_{secrets.token_hex(4)}"
        url = urlsplit(CLUSTER_URL)._replace(path=name)
        self.client_url = url.geturl()
        self.url = url._replace(netloc=f"{name}:{PASSWORD}@{url.netloc.split('@')[-1]}").geturl()
        _as_superuser(self._coordinator, None, f"create role {name} login password '{PASSWORD}'")
        for node in self._nodes:
            # What a worker makes of a time must not depend on its own settings.
            zone = "UTC" if node == self._coordinator else "Asia/Tokyo"
            _as_superuser(
                node,
                None,
                f"create database {name} owner {name}",
                "set citus.enable_ddl_propagation = off",
                f"alter database {name} set timezone = '{zone}'",
                f"alter database {name} set citus.shard_count = 4",
            )
            login = f"insert into pg_dist_authinfo values (0, '{name}', 'password={PASSWORD}')"
            _as_superuser(node, name, "create extension citus", login)
        workers[-1] = last_worker_at or workers[-1]
        self.as_superuser(
            f"select citus_set_coordinator_host{self._coordinator}",
            *(f"select citus_add_node{worker}" for worker in workers),
        )

    def close(self):
        for node in self._nodes:
            query = "select gid from pg_prepared_xacts where database = current_database()"
            for (gid,) in _as_superuser(node, self.name, query):
                _as_superuser(node, self.name, f"rollback prepared '{gid}'")
            _as_superuser(node, None, f"drop database {self.name} with (force)")
        _as_superuser(self._coordinator, None, f"drop role {self.name}")

    def as_superuser(self, *statements):
        return _as_superuser(self._coordinator, self.name, *statements)

    def empty(self):
        query = f"select nspname from pg_namespace where nspowner = '{self.name}'::regrole"
        for (schema,) in self.rows(query):
            self.as_superuser(f'drop schema "{schema}" cascade')

    def distributions(self):
        """For each table that is on the workers: its column, or `all`."""
        query = """
            select logicalrelid::text, coalesce(column_to_column_name(logicalrelid, partkey), 'all')
            from pg_dist_partition"""
        return dict(self.rows(query))

    def rows_on_workers(self, table):
        """How many of a sharded table's rows each worker has."""
        query = f"""
            select sum(result::bigint)
            from run_command_on_shards('{table}', 'select count(*) from %s')
            join pg_dist_placement using (shardid) group by groupid"""
        return [count for (count,) in self.as_superuser(query)]
