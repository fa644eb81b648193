-- About 1,000 scattered rows: 500 sales changed, 100 deleted and 300 new; 50 customers move and 50
-- are renamed.
select setseed(:seed / 1e6), max(id) as last from sales \gset
update sales set amount = amount + 1, updated_at = now()
where id = any (array(select ceil(random() * :last)::bigint from generate_series(1, 500)));
delete from sales
where id = any (array(select ceil(random() * :last)::bigint from generate_series(1, 100)));
insert into sales
select :last + n, 1 + floor(random() * 200000), 1 + floor(random() * 1000), now(), 1, 9.99, now()
from generate_series(1, 300) n;
update customers set city = 'City ' || floor(random() * 500), updated_at = now()
where id = any (array(select ceil(random() * 200000)::integer from generate_series(1, 50)));
update customers set name = name || '.', updated_at = now()
where id = any (array(select ceil(random() * 200000)::integer from generate_series(1, 50)));
