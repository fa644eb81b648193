create table parts (id integer primary key, name text not null, grams integer);
insert into parts values (1, 'bolt', 12), (2, 'nut', 4);
