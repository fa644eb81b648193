"""After every random batch, kills included, each model equals a rebuild from scratch."""

import itertools
import os
import random
from collections import defaultdict

import pytest

pytestmark = [
    pytest.mark.sources("postgres"),
    pytest.mark.warehouses("duckdb", "postgres", "sqlserver"),
]

SEEDS = range(int(os.environ.get("MARTSYNC_TEST_SEEDS", "1")))
BATCHES = 10

TABLES = """
    create table regions (id integer primary key, name varchar(9));
    create table people (id integer primary key, region integer, boss integer, tier integer,
        since timestamp);
    create table sales (id integer primary key, person integer, amount numeric(9, 2), n integer,
        sold_at timestamp);
    create table notes (person integer, stars integer)"""

JOINED = "from shop.sales s {} join shop.people p on p.id = s.person"
TRACED = {
    "filtered": ("select id, amount * 2 as twice from shop.sales where n > 1", "id"),
    "rekeyed": ("select id + 100 as code, n from shop.sales", "code"),
    "inner_rows": ("select s.id, p.tier " + JOINED.format(""), "id"),
    "unmatched": ("select s.id, s.person " + JOINED.format("left") + " where p.id is null", "id"),
    "right_rows": ("select p.id as person, s.id as sale " + JOINED.format("right"), "person sale"),
    "full_rows": (
        "select s.id as sale, p.id as person, r.id as region, r.name "
        + JOINED.format("full outer")
        + " full join shop.regions r on r.id = p.region",
        "sale person region",
    ),
    "bosses": (
        "select p.id, b.tier from shop.people p left join shop.people b on b.id = p.boss",
        "id",
    ),
    "by_tier": (
        "select p.tier, sum(s.amount) as total, count(*) as sales, count(s.n) as counted "
        + JOINED.format("")
        + " group by p.tier",
        "tier",
    ),
    "by_region": (
        "select r.name, p.tier, sum(amount) / count(*) as mean, sum(n) as n "
        + JOINED.format("left")
        + " left join shop.regions r on r.id = p.region"
        + " group by r.name, p.tier having count(*) > 1",
        "name tier",
    ),
    "by_boss": (
        "select b.tier, count(*) as staff from shop.people p, shop.people b "
        "where b.id = p.boss group by b.tier",
        "tier",
    ),
    "averages": ("select n % 2 as odd, avg(amount) as mean from shop.sales group by n % 2", "odd"),
    "extremes": (
        "select p.region, max(amount) as most, count(distinct n) as kinds "
        + JOINED.format("right")
        + " group by p.region",
        "region",
    ),
    "tiers": ("select distinct tier, region from shop.people", "tier region"),
    "stars": (
        "select p.tier, sum(stars) as stars from shop.notes n "
        "join shop.people p on p.id = n.person group by p.tier",
        "tier",
    ),
    "on_models": (
        "select t.tier, t.total, b.staff from mart.by_tier t"
        + " left join mart.by_boss b on b.tier = t.tier",
        "tier",
    ),
    "on_star": (
        "select d.tier, sum(f.amount) as total from mart.facts f "
        "join mart.dim_person d on d.person_key = f.person_key group by d.tier",
        "tier",
    ),
    "ended": (
        "select tier, count(*) as versions, count(_valid_to) as ended "
        "from shop.people__history group by tier",
        "tier",
    ),
    "marked": (
        "select name, count(*) as n, count(_deleted_at) as gone from shop.regions group by name",
        "name",
    ),
}
RECOMPUTED = {
    "bag": "select tier from shop.people union all select stars from shop.notes",
    "nested": "with t as (select person, sum(n) as n from shop.sales group by person)"
    + " select * from t",
}
STAR = {
    "dim_person": {
        "kind": "dimension",
        "sql": "select id, tier, region, since from shop.people",
        "key": ["id"],
        "track": ["tier"],
        "time": "since",
    },
    "facts": {
        "kind": "fact",
        "sql": "select id, person, amount, sold_at from shop.sales",
        "key": ["id"],
        "time": "sold_at",
        "dimensions": {"person_key": {"dimension": "mart.dim_person", "by": "person"}},
    },
    "merged": {
        "kind": "entity",
        "key": ["id"],
        "from": {
            "shop.people": {"id": "id", "tier": "tier"},
            "shop.sales": {"id": "id", "tier": "n"},
        },
    },
}
MERGED = """
    select coalesce(p.id, s.id), coalesce(p.tier, s.n)
    from shop.people p full join shop.sales s on s.id = p.id"""


def random_batch(dice, day):
    def some(values):
        return "null" if dice.random() < 0.2 else dice.choice(values)

    def moment(days):
        return some([f"'2026-01-01'::timestamp + interval '{n} days'" for n in days])

    columns = {
        "regions": lambda: {"name": some(["'north'", "'south'"])},
        "people": lambda: {
            "region": some(range(5)),
            "boss": some(range(8)),
            "tier": some(range(3)),
            "since": moment(range(day - 1, day + 1)),
        },
        "sales": lambda: {
            "person": some(range(9)),
            "amount": some([1.25, -1.25, 10, 0.01]),
            "n": some(range(4)),
            "sold_at": moment(range(BATCHES)),
        },
    }
    sizes = {"regions": 4, "people": 8, "sales": 25}
    for table in dice.sample(sorted(sizes), dice.randint(1, 3)) if day else sizes:
        for _ in range(dice.randint(1, 5) if day else sizes[table]):
            row, other = dice.randrange(sizes[table]), dice.randrange(sizes[table])
            values, action = columns[table](), dice.random() if day else 1
            name = dice.choice(sorted(values))
            if action < 0.2:
                yield f"delete from {table} where id = {row}"
            elif action < 0.3 and row != other:
                yield f"delete from {table} where id = {other}"
                yield f"update {table} set id = {other} where id = {row}"
            elif action < 0.35:
                yield f"delete from {table} where {name} = {values[name]}"
            elif action < 0.6:
                yield f"update {table} set {name} = {values[name]} where id = {row}"
            else:
                yield f"delete from {table} where id = {row}"
                yield f"insert into {table} values ({row}, {', '.join(map(str, values.values()))})"
    yield dice.choice(
        [
            f"insert into notes values ({some(range(3))}, 1), ({some(range(8))}, {some(range(3))})",
            "delete from notes where ctid = (select min(ctid) from notes)",
        ]
    )


def assert_star_is_sound(mart, absent):
    """`absent` has the members that some sync has found missing: only they may have gaps."""
    people = {id_: rest for id_, *rest in mart.rows("select id, tier, region from shop.people")}
    members = defaultdict(list)
    for id_, *version in mart.warehouse.rows("""
        select id, person_key, _valid_from, _valid_to, tier, region, _is_current, _is_placeholder
        from mart.dim_person where person_key <> -1 order by person_key"""):
        members[id_].append(version)
    absent |= members.keys() - people.keys()
    assert people.keys() <= members.keys()
    for id_, versions in members.items():
        assert versions[0][1].year == 1
        for (_, start, end, *_), (_, following, *_) in itertools.pairwise(versions):
            assert start <= end <= following
            assert end == following or id_ in absent
        _, _, end, tier, region, is_current, is_placeholder = versions[-1]
        assert (end is None) == is_current == (id_ in people or is_placeholder)
        if id_ in people:
            assert [tier, region, is_placeholder] == [*people[id_], False]
            assert {version[4] for version in versions} == {region}

    def key_of(person, sold_at):
        started = [
            key
            for key, start, *_ in members[person]
            if sold_at is None or start.replace(tzinfo=None) <= sold_at
        ]
        return started[-1] if started else -1

    sales = mart.rows(STAR["facts"]["sql"])
    assert mart.rows("select * from mart.facts") == [
        (*row, key_of(row[1], row[3])) for row in sales
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_models_equal_a_rebuild_after_every_batch(mart, seed):
    dice = random.Random(seed)
    mart.source.sql(TABLES)
    mart.define(
        {"shop.people": {"history": True}, "shop.regions": {"deletes": "soft"}},
        **{name: {"sql": sql, "key": key.split()} for name, (sql, key) in TRACED.items()},
        **{name: {"sql": sql} for name, sql in RECOMPUTED.items()},
        **STAR,
    )
    absent = set()
    for day in range(BATCHES):
        mart.source.sql("; ".join(random_batch(dice, day)))
        fate = dice.random() if day else 1
        if fate < 0.3:
            place = dice.choice(
                ["mid_apply", "mid_model", "mid_model@5", "before_commit", "after_commit"]
            )
            mart.project.run("sync", failpoint=f"{place}:kill")
        elif fate < 0.4:
            mart.sync("shop.people")

        report = mart.sync()

        mart.assert_equal_to_sql(*TRACED, *RECOMPUTED)
        assert mart.rows("select id, tier from mart.merged") == mart.rows(MERGED)
        assert_star_is_sound(mart, absent)
        if day and not 0.3 <= fate < 0.4:
            recomputed = {
                name: report[name].reason
                for name in (*TRACED, *STAR)
                if report[name].method == "recompute"
            }
            assert recomputed == {}
