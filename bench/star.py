"""One star with three aggregates: as martsync's models, as SQL run by hand, and as dbt's models.

The copies of the source's tables are in the schema `shop`, and the star goes into `mart`.
"""

from bench.warehouses import Engine

AGGREGATES = {
    "by_city": """
        select c.city, c.segment, sum(f.amount) as amount, count(*) as sales
        from {fact_sales} f join {dim_customer} c on c.customer_key = f.customer_key
        group by c.city, c.segment""",
    "by_month": """
        select d.year, d.month, sum(f.amount) as amount, count(*) as sales
        from {fact_sales} f join {dim_date} d on d.date_key = f.date_key
        group by d.year, d.month""",
    "by_product": """
        select product_id, sum(amount) as amount, count(*) as sales, avg(quantity) as quantity
        from {fact_sales} group by product_id""",
}
_PARTS = ("dim_date", "dim_customer", "fact_sales")
IN_MART = {name: f"mart.{name}" for name in _PARTS}

MODELS: dict[str, object] = {
    "mart.dim_date": {"kind": "calendar", "start": "2020-01-01", "end": "2035-12-31"},
    "mart.dim_customer": {
        "kind": "dimension",
        "sql": "select * from shop.customers",
        "key": ["id"],
        "track": ["city", "segment"],
        "time": "updated_at",
    },
    "mart.fact_sales": {
        "kind": "fact",
        "sql": "select * from shop.sales",
        "key": ["id"],
        "time": "sold_at",
        "dimensions": {
            "customer_key": {"dimension": "mart.dim_customer", "by": ["customer_id"]},
            "date_key": {"dimension": "mart.dim_date", "by": ["sold_at"]},
        },
    },
    **{f"mart.{name}": {"sql": sql.format(**IN_MART)} for name, sql in AGGREGATES.items()},
}

_DATES = """
    select (extract(year from d) * 10000 + extract(month from d) * 100
        + extract(day from d))::integer as date_key,
        d::date as date, extract(year from d)::integer as year,
        extract(month from d)::integer as month
    from generate_series(timestamp '2020-01-01', timestamp '2035-12-31', interval '1 day')
        days (d)"""

_FACTS = """
    select s.*, coalesce(c.customer_key, -1) as customer_key, coalesce(d.date_key, -1) as date_key
    from shop.sales s
    left join {dim_customer} c
        on c.id = s.customer_id and s.sold_at >= c.valid_from and s.sold_at < c.valid_to
    left join {dim_date} d on d.date = s.sold_at::date"""

_INDEXES = (
    "dim_customer (customer_key)",
    "dim_customer (id)",
    "fact_sales (id)",
    "fact_sales (customer_key, sold_at)",
)


def by_hand(engine: Engine) -> list[str]:
    """Builds it from nothing. On PostgreSQL it gets the indexes that martsync's has."""
    selects = {
        "dim_date": _DATES,
        "dim_customer": """
            select row_number() over (order by id) as customer_key, *,
                timestamptz '0001-01-01' as valid_from, timestamptz '9999-12-31' as valid_to
            from shop.customers""",
        "fact_sales": _FACTS,
        **AGGREGATES,
    }
    statements = ["drop schema if exists mart cascade", "create schema mart"]
    for name, select in selects.items():
        statements.append(f"create table mart.{name} as {select.format(**IN_MART)}")
        if engine == "postgres":
            statements += [f"create index on mart.{it}" for it in _INDEXES if it.startswith(name)]
            statements.append(f"analyze mart.{name}")
    return statements


def dbt_files() -> dict[str, str]:
    """A snapshot, and a fact that takes new and changed sales and drops deleted ones.

    The aggregates are tables, since an incremental model is not told which groups lost a row.
    """
    references = {name: f"{{{{ ref('{name}') }}}}" for name in _PARTS}
    fact = """
        {{ config(materialized='incremental', unique_key='id', incremental_strategy='delete+insert',
            indexes=[{'columns': ['id']}, {'columns': ['updated_at']}],
            post_hook='delete from {{ this }} f
                where not exists (select 1 from shop.sales s where s.id = f.id)') }}"""
    newer = """
        {% if is_incremental() %}
        where s.updated_at > (select max(updated_at) from {{ this }}) {% endif %}"""
    return {
        "snapshots/customers.sql": """
            {% snapshot customer_versions %}
            {{ config(target_schema='mart', unique_key='id', strategy='timestamp',
                updated_at='updated_at', hard_deletes='invalidate') }}
            select * from shop.customers
            {% endsnapshot %}""",
        "models/dim_customer.sql": """
            select id * 100000::bigint + row_number() over (partition by id order by dbt_valid_from)
                as customer_key, id, name, city, segment,
                case when dbt_valid_from = min(dbt_valid_from) over (partition by id)
                    then '0001-01-01' else dbt_valid_from end as valid_from,
                coalesce(dbt_valid_to, '9999-12-31') as valid_to
            from {{ ref('customer_versions') }}""",
        "models/dim_date.sql": _DATES,
        "models/fact_sales.sql": fact + _FACTS.format(**references) + newer,
        **{f"models/{name}.sql": sql.format(**references) for name, sql in AGGREGATES.items()},
    }
