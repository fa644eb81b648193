#include "cli/demo.h"

#include <array>

#include "cli/display_text.h"
#include "cli/next_steps.h"
#include "cli/output_file.h"
#include "cli/query_writers.h"
#include "cli/sample_shop.h"
#include "project/project_settings.h"
#include "project/text_file.h"

namespace martsync::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* project_file = "martsync.yaml";
constexpr const char* shop_file = "shop.db";
constexpr std::array demo_files{
    "warehouse.duckdb.wal", "warehouse.duckdb", "shop.db-journal", "shop.db-wal",
    "shop.db-shm",          shop_file,          project_file};

constexpr std::string_view project_text =
    R"yaml(# Written by `martsync demo`. These three lines keep every table exact.
sources:
  shop: shop.db
warehouse: warehouse.duckdb

# The rest is a star schema, which follows from the changes alone.
models:
  mart.dim_date: {kind: calendar, start: 2024-01-01, end: 2030-12-31}
  mart.dim_customer:
    kind: dimension
    sql: select id, name, city from shop.customers
    key: [id]
    track: [city]  # A move opens a new version, and past sales stay with the old one.
  mart.fact_sales:
    kind: fact
    sql: |
      select l.order_id, l.line, o.customer_id, o.ordered_on, l.quantity,
             cast(l.quantity * p.price_cents * 0.01 as decimal(12, 2)) as revenue
      from shop.order_lines l
      join shop.orders o on o.id = l.order_id
      join shop.products p on p.id = l.product_id
    key: [order_id, line]
    dimensions:
      customer_key: {dimension: mart.dim_customer, by: [customer_id]}
      date_key: {dimension: mart.dim_date, by: [ordered_on]}
    checks: [{not_null: [revenue]}]
  mart.sales_by_city:
    sql: |
      select c.city, sum(f.quantity) as units, sum(f.revenue) as revenue
      from mart.fact_sales f join mart.dim_customer c using (customer_key)
      group by c.city
)yaml";

constexpr const char* sales_report = "select * from mart.sales_by_city order by revenue desc";

/// A project file that has been edited is the user's, and so is the warehouse that it filled.
bool holds_earlier_demo(const fs::path& folder) {
  const fs::path project = folder / project_file;
  return fs::is_regular_file(project) && fs::file_size(project) == project_text.size() &&
         read_text_file(project) == project_text &&
         (!fs::exists(folder / shop_file) || is_sample_shop(folder / shop_file));
}

void prepare(const fs::path& folder) {
  if (std::error_code fault; !fs::create_directories(folder, fault) && fault) {
    throw Error::usage("cannot make the folder " + folder.string() + ": " + fault.message());
  }
  const bool ours = holds_earlier_demo(folder);
  for (const char* name : demo_files) {
    if (ours) {
      fs::remove(folder / name);
    } else if (fs::exists(fs::symlink_status(folder / name))) {
      throw Error::usage((folder / name).string() + " exists, and is not from an unchanged demo",
                         "Name another folder: martsync demo DIR");
    }
  }
  OutputFile file(folder / project_file);
  file.output().write(project_text);
  file.commit();
}

void announce(const Invocation& call, const std::string& step) {
  call.cancellation.check();
  if (!call.wants_json()) {
    call.out().line(call.out().paint(Style::Bold, printable(step)) + "\n");
    call.out().flush();
  }
}

void print_report(const Invocation& call, Project& project) {
  call.out().line();
  announce(call, "Sales by the city that the customer lived in at the time:");
  const std::unique_ptr<QueryWriter> writer = text_writer(call.out());
  project.query(sales_report, *writer);
  writer->finish();
}

}  // namespace

bool run_demo(const Invocation& call) {
  const fs::path folder = call.arguments.folder;
  Output& out = call.out();
  prepare(folder);
  create_sample_shop(folder / shop_file);
  const Arguments same_project{.config = (folder / project_file).string()};
  Project project = Invocation{same_project, call.console, call.cancellation}.project();

  announce(call, "1. The first sync copies a sample shop, " + (folder / shop_file).string() +
                     ", into a warehouse, and builds a star schema.");
  const Report<TableResult> first = project.sync();
  if (!first.ok()) {
    return call.show(first);
  }
  if (!call.wants_json()) {
    print_text(out, first);
    print_report(call, project);
    out.line();
  }

  announce(call, "2. The shop trades for a day. The next sync finds and writes only the changes.");
  change_sample_shop(folder / shop_file);
  const Report<TableResult> second = project.sync();
  if (!call.show(second) || call.wants_json()) {
    return second.ok();
  }

  print_report(call, project);

  print_next_steps(out, same_project, project.settings().warehouse, "mart.fact_sales");
  out.line("Then try a database of your own:");
  out.line("  " + out.paint(Style::Cyan, "martsync sync --from postgres://USER@HOST/DATABASE"));
  return true;
}

}  // namespace martsync::cli
