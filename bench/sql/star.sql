-- A shop with 200,000 customers, and :rows sales over five years.
select setseed(0.5) \gset
create table customers as
select n as id, 'Customer ' || n as name, 'City ' || n * 7919::bigint % 500 as city,
       (array['retail', 'trade', 'online'])[1 + n % 3] as segment,
       timestamptz '2019-01-01' as updated_at
from generate_series(1, 200000) n;

create table sales as
select n::bigint as id, 1 + floor(random() * 200000)::integer as customer_id,
       1 + floor(random() * 1000)::integer as product_id,
       timestamptz '2020-01-01' + n * (interval '1826 days' / :rows) as sold_at,
       1 + n % 7 as quantity, (random() * 500)::numeric(12, 2) as amount,
       timestamptz '2025-01-01' as updated_at
from generate_series(1, :rows) n;

alter table customers add primary key (id);
alter table sales add primary key (id);
