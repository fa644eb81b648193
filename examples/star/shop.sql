create table customers (
  id integer primary key, name text not null, city text not null, points integer not null,
  plan text not null);
create table orders (
  id integer primary key, customer_id integer references customers, ordered_at datetime not null,
  amount decimal(9, 2) not null);

insert into customers values
  (1, 'Customer 1', 'Lisbon', 20, 'free'),
  (2, 'Customer 2', 'Osaka', 450, 'paid'),
  (3, 'Customer 3', 'Lisbon', 80, 'free');
insert into orders values
  (1, 1, '2026-01-05 09:30:00', 19.90),
  (2, 2, '2026-01-17 14:00:00', 250.00),
  (3, 3, '2026-02-02 18:45:00', 5.10);
