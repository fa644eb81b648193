sources:
  shop: shop.db
warehouse: ${WAREHOUSE_URL:-warehouse.duckdb}

tables:
  shop.customers: {history: true}

models:
  mart.dim_date: {kind: calendar, start: 2020-01-01, end: 2099-12-31}

  mart.dim_customer:
    kind: dimension
    sql: select id, name, city from shop.customers
    key: [id]
    track: [city]
    tests:
      - name: a move opens a version, and a new name reaches both
        steps:
          - given: {shop.customers: [{id: 1, name: Old, city: Lisbon}]}
          - given: {shop.customers: [{id: 1, name: New, city: Osaka}]}
            expect:
              - {name: New, city: Lisbon, _is_current: false}
              - {name: New, city: Osaka, _is_current: true}

  # A mini-dimension. Points and plans change often, and would give each customer many versions.
  # Here there is one row for each combination, however many customers have it.
  mart.dim_profile:
    kind: dimension
    sql: |
      select distinct plan, case when points >= 100 then 'gold' else 'basic' end as level
      from shop.customers__history
    key: [plan, level]

  mart.fact_sales:
    kind: fact
    file: models/fact_sales.sql
    key: [id]
    time: ordered_at
    dimensions:
      customer_key: {dimension: mart.dim_customer, by: [customer_id]}
      profile_key: {dimension: mart.dim_profile, by: [plan, level]}
      date_key: {dimension: mart.dim_date, by: [ordered_at]}
    checks:
      - not_null: [amount]
      - sql: select id, amount from this where amount < 0

  mart.sales_by_city:
    file: models/sales_by_city.sql
    key: [city, year]
