"""Many tables, columns and models, huge values and awkward keys.

Four times the work may take little more than four times the processor time, martsync's and the
server's together, and memory stays bounded. `-rP` prints the figures.
"""

import os
import re
import resource
import time
from contextlib import suppress
from pathlib import Path

import pytest

pytestmark = [pytest.mark.long, pytest.mark.sources("postgres")]

MOST_GROWTH = 6
MOST_MEGABYTES = 512


def processor_seconds(server):
    """Of this process's ended children, and of the server's, ended or not."""
    postmaster = (server.data_dir / "postmaster.pid").read_text().split()[0]
    backends = Path(f"/proc/{postmaster}/task/{postmaster}/children").read_text().split()
    ticks = 0
    for pid in [*backends, postmaster]:
        with suppress(OSError):
            ticks += sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:17]))
    return ticks / os.sysconf("SC_CLK_TCK") + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


@pytest.fixture
def measure(project, postgres_server):
    """Syncs, and returns the processor seconds."""

    def sync(what, most_megabytes=MOST_MEGABYTES):
        before, peak = processor_seconds(postgres_server), 0
        with project.start("sync") as run:
            while not run.has_ended():
                status = Path(f"/proc/{run.pid}/status").read_text()
                peak = max([peak, *(int(kb) // 1024 for kb in re.findall(r"HWM:\s+(\d+)", status))])
                time.sleep(0.02)
            run.finish().expect(0)
        seconds = processor_seconds(postgres_server) - before
        print(f"{what}: {seconds:.2f} s, {peak} MB")
        assert peak <= most_megabytes, what
        return seconds

    project.hold_small_tables()
    return sync


@pytest.fixture
def assert_scales(project, source, warehouse, measure):
    """`create(n)` fills the source, and `change(n)` changes it. `check(n)` judges the warehouse."""

    def check_growth(size, create, change, check=lambda _: project.assert_exact()):
        times = []
        for count in (size // 4, size):
            create(count)
            first = measure(f"{count}, first load")
            change(count)
            changed = measure(f"{count}, changed")
            source.sql("select pg_current_xact_id()")
            times.append((first, changed, measure(f"{count}, unchanged")))
            check(count)
            for database, schemas in ((source, "public"), (warehouse, "martsync shop mart")):
                if count < size:
                    for schema in schemas.split():
                        database.sql(f"drop schema if exists {schema} cascade")
            source.sql("create schema if not exists public")
        assert all(big <= small * MOST_GROWTH for small, big in zip(*times, strict=True)), times

    return check_growth


def for_each(source, count, statement):
    """Each in a transaction of its own, which holds few locks. `%1$s` is its number."""
    source.sql(f"""
        do $$ begin for n in 1..{count} loop
            execute format($sql${statement}$sql$, n);
            commit;
        end loop; end $$""")


def test_two_thousand_tables(project, source, assert_scales):
    create = """
        create table t%1$s (id integer primary key, name text, amount numeric(9, 2));
        insert into t%1$s select n, md5(n::text), n from generate_series(1, 20) n"""
    change = """
        update t%1$s set amount = 0 where id = 2;
        update t%1$s set id = 21 where id = 1 + %1$s %% 4 * 20"""
    assert_scales(
        2000,
        lambda count: for_each(source, count, create),
        lambda count: for_each(source, count, change),
        lambda count: project.assert_exact(*(f"t{n}" for n in range(1, count + 1, 99))),
    )


def test_a_thousand_columns(source, assert_scales):
    def create(count):
        kinds = ["({} * n)::integer", "'v' || {} % n", "date '2020-01-01' + {} % n"]
        columns = ", ".join(f"{kinds[n % 3].format(n)} as c{n}" for n in range(1, count))
        source.sql(f"""
            create table wide as select n as id, {columns} from generate_series(1, 1000) n;
            alter table wide add primary key (id)""")

    change = "update wide set c3 = 0 where id % 100 = 0; update wide set id = 0 where id = 1"
    assert_scales(1000, create, lambda _: source.sql(change))


def test_a_value_of_100_megabytes(project, source, warehouse, measure):
    facts = "select id, md5(body), octet_length(raw) from {} order by id"
    source.sql("""
        create table files (id integer primary key, body text, raw bytea);
        insert into files values (1, repeat('0123456789', 10000000), null),
            (2, 'short', repeat('9876543210', 10000000)::bytea)""")
    measure("first load", 2048)
    source.sql("update files set body = body || '!'")
    measure("changed", 2048)
    assert warehouse.rows(facts.format("shop.files")) == source.rows(facts.format("files"))

    project.settings["mask_key"] = "k" * 32
    project.configure({"shop.files": {"mask": {"body": "redact"}, "history": True}})
    source.sql("update files set body = body || '?'")
    measure("masked, with history", 2048)
    sizes = "select max(length(body)) < 100, max(octet_length(raw)) from shop.files__history"
    assert warehouse.rows(sizes) == [(True, 100_000_000)]


KEYS = {
    "skewed": "case when n % 100 = 0 then n * 1000000000000 else n end",
    "sparse": "(n - 400000) * 11000000000000",
    "random": "md5(n::text)::uuid",
    "long": "repeat('k', 100) || n",
}


@pytest.mark.parametrize("key", KEYS)
def test_awkward_keys(source, warehouse, assert_scales, key):
    def create(count):
        source.sql(f"""
            create table items as select {KEYS[key]} as id, n, 0 as amount
            from generate_series(1::bigint, {count}) n;
            alter table items add primary key (id);
            analyze items""")

    def check(_):
        sums = "select count(*), count(distinct id), sum(n), sum(n * amount) from {}"
        assert warehouse.rows(sums.format("shop.items")) == source.rows(sums.format("items"))

    change = "update items set amount = 1 where n % 101 = 0; delete from items where n % 997 = 0"
    assert_scales(400_000, create, lambda _: source.sql(change), check)


def test_two_hundred_models(project, source, warehouse, assert_scales):
    """Chains of ten: a total of the orders, and nine that each add 1 to the one before."""

    def create(count):
        source.sql("""
            create table orders as select n as id, n % 50 as kind, n as amount
            from generate_series(1, 5000) n;
            alter table orders add primary key (id)""")
        first = "select kind, sum(amount) as amount from shop.orders group by kind"
        later = "select kind, amount + 1 as amount from mart.m{}"
        project.settings["models"] = {
            f"mart.m{n}": {"sql": later.format(n - 1) if n % 10 else first, "key": ["kind"]}
            for n in range(count)
        }
        project.configure()

    def check(count):
        total = source.value("select sum(amount) from orders")
        assert warehouse.value(f"select sum(amount) from mart.m{count - 1}") == total + 9 * 50

    change = "update orders set amount = 0 where id < 4"
    assert_scales(200, create, lambda _: source.sql(change), check)
