"""PostgreSQL's own logical replication."""

import psycopg

from bench.process import Command
from bench.tools.tool import Drainer, Job, psql

_NAME = "bench_subscription"
_COPIED = "select bool_and(srsubstate in ('s', 'r')) from pg_subscription_rel"

# Each commit gives the next test a new snapshot, and new statistics.
_WAIT = """
do $$ begin
  while not coalesce(({condition}), false) loop
    perform pg_sleep(0.01);
    commit;
  end loop;
end $$;
"""


class Subscription(Drainer):
    name = "subscription"
    settings = "binary, to PostgreSQL"
    engines = ("postgres",)
    stands_for_both = True

    def start_draining(self, job: Job) -> Command:
        [orders] = [table for table in job.source.tables if table.name == "orders"]
        with psycopg.connect(job.source.url, autocommit=True) as source:
            source.execute(f"create publication {_NAME} for table orders")
        script = f"""
            {orders.create_statement("public")};
            create subscription {_NAME} connection '{job.source.url}' publication {_NAME}
                with (binary = true);
            {_WAIT.format(condition=_COPIED)}
            {orders.key_statement("public")};
            alter subscription {_NAME} disable;"""
        return psql(job, job.warehouse.address, script)

    def drain(self, job: Job, changes: int) -> Command:
        with psycopg.connect(job.source.url) as source:
            [(end,)] = source.execute("select pg_current_wal_flush_lsn()")
        caught_up = f"select max(received_lsn) >= '{end}' from pg_stat_subscription"
        script = f"alter subscription {_NAME} enable; {_WAIT.format(condition=caught_up)}"
        return psql(job, job.warehouse.address, script)

    def drain_difference(self, job: Job) -> str | None:
        return job.warehouse.difference(job.source, "public", only="orders")

    def stop_draining(self, job: Job) -> None:
        job.warehouse.execute(f"drop subscription if exists {_NAME}")
