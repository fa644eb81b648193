-- The orders, and the customers that they name.
\ir orders.sql

create table customers (id bigint primary key, name text not null, city text not null);
insert into customers select n, 'customer ' || n, 'city ' || n % 500 from generate_series(1, 200000) n;
-- The orders of this one are the probes that latency is timed by.
insert into customers values (0, 'probe', 'probe');

create sequence order_ids start 100000000;

-- Changes `size` scattered orders: three in five are updated, one inserted and one deleted.
-- Returns how many it did change, as an order that it picks may be gone.
create function change_orders(size integer, highest bigint) returns integer language plpgsql as $$
declare
  picked bigint[] := array(select 1 + (random() * highest)::bigint from generate_series(1, size * 4 / 5));
  updated integer;
  deleted integer;
begin
  update orders set status = 'shipped', quantity = quantity + 1, price = price + 0.01
  where id = any(picked[1:size * 3 / 5]);
  get diagnostics updated = row_count;
  delete from orders where id = any(picked[size * 3 / 5 + 1:]);
  get diagnostics deleted = row_count;
  insert into orders
  select n, 1 + n % 200000, 1 + n % 5000, 'new', 1, n % 100000 / 100.0, 0.1, false, current_date,
         now(), md5(n::text)::uuid, 'note ' || n
  from (select nextval('order_ids') from generate_series(1, size / 5)) ids(n);
  return updated + deleted + size / 5;
end $$;

-- Makes at least this many changes, in transactions of a hundred.
create procedure make_backlog(changes integer, highest bigint) language plpgsql as $$
begin
  while changes > 0 loop
    changes := changes - change_orders(100, highest);
    commit;
  end loop;
end $$;
