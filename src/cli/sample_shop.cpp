#include "cli/sample_shop.h"

#include "connectors/sqlite/database.h"

namespace martsync::cli {
namespace {

using sqlite::Database;

constexpr const char* application_id = "1835102836";  // "mart" in ASCII

constexpr const char* numbers = R"(
create temp table numbers as
with recursive counter(n) as (select 1 union all select n + 1 from counter where n < 50000)
select n, (n * n * 7919 + n * 104729) % 1000003 as dice from counter;
)";

constexpr const char* opening_stock = R"(
create table customers (
  id integer primary key, name text not null, email text not null, city text not null);
create table products (
  id integer primary key, name text not null, category text not null, price_cents integer not null);
create table orders (
  id integer primary key, customer_id integer not null references customers,
  ordered_on date not null, status text not null);
create table order_lines (
  order_id integer not null references orders, line integer not null,
  product_id integer not null references products, quantity integer not null,
  primary key (order_id, line));

insert into customers
select n, 'Customer ' || n, 'customer' || n || '@example.com',
       case dice % 6 when 0 then 'Lisbon' when 1 then 'Nairobi' when 2 then 'Osaka'
                     when 3 then 'Toronto' when 4 then 'São Paulo' else 'Zürich' end
from numbers where n <= 2000;

insert into products
select n, 'Product ' || n,
       case dice % 5 when 0 then 'Books' when 1 then 'Garden' when 2 then 'Kitchen'
                     when 3 then 'Music' else 'Toys' end,
       299 + dice % 97 * 100
from numbers where n <= 200;

insert into orders
select n, 1 + dice % 2000, date('2024-01-01', '+' || (n / 55) || ' days'),
       case when n > 19600 then 'open' else 'shipped' end
from numbers where n <= 20000;

insert into order_lines
select 1 + (n - 1) % 20000, 1 + (n - 1) / 20000, 1 + dice % 200, 1 + dice / 200 % 4 from numbers;
)";

constexpr const char* one_day = R"(
delete from order_lines where order_id > 19980;
delete from orders where id > 19980;
update orders set status = 'shipped' where id between 19601 and 19900;
update customers set city = 'Wellington' where id % 80 = 0;

insert into orders
select 20000 + n, iif(n <= 25, n * 80, 1 + dice % 2000), '2024-12-31', 'open' from numbers where n <= 150;
insert into order_lines
select 20001 + (n - 1) % 150, 1 + (n - 1) / 150, 1 + dice % 200, 1 + dice / 200 % 4
from numbers where n <= 375;
)";

void transact(const std::filesystem::path& file, const std::string& sql) {
  Database(file.string(), Database::Access::Create).execute("begin;" + (numbers + sql) + "commit;");
}

}  // namespace

void create_sample_shop(const std::filesystem::path& file) {
  Database(file.string(), Database::Access::Create)
      .execute(std::string("pragma application_id = ") + application_id);
  transact(file, opening_stock);
}

void change_sample_shop(const std::filesystem::path& file) { transact(file, one_day); }

bool is_sample_shop(const std::filesystem::path& file) {
  try {
    Database shop(file.string(), Database::Access::Read);
    return std::filesystem::is_empty(file) ||
           shop.fetch("pragma application_id").at(0).at(0) == application_id;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace martsync::cli
