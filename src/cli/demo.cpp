#include "cli/demo.h"

#include <array>

#include "cli/display_text.h"
#include "cli/next_steps.h"
#include "cli/output_file.h"
#include "cli/progress_line.h"
#include "cli/query_writers.h"
#include "cli/sample_shop.h"
#include "cli/unattended.h"
#include "project/text_file.h"
#include "run/commands.h"

namespace martsync::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* project_file = "martsync.yaml";
constexpr const char* shop_file = "shop.db";
constexpr std::array demo_files{
    "warehouse.duckdb.wal", "warehouse.duckdb", "shop.db-journal", "shop.db-wal",
    "shop.db-shm",          shop_file,          project_file};

constexpr std::string_view project_text =
    R"(# Written by `martsync demo`. This is all that it takes to keep every table exact.
sources:
  shop: shop.db
warehouse: warehouse.duckdb
)";

constexpr const char* sales_report = R"(
select p.category, count(distinct l.order_id) as orders, sum(l.quantity) as units,
       cast(sum(l.quantity * p.price_cents) * 0.01 as decimal(12, 2)) as revenue
from shop.order_lines l join shop.products p on p.id = l.product_id
group by p.category order by revenue desc)";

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
  call.control.cancellation.check();
  if (!call.wants_json()) {
    call.out().line(call.out().paint(Style::Bold, printable(step)) + "\n");
    call.out().flush();
  }
}

Report<TableResult> sync_all(const Invocation& call, const Project& project) {
  const ProgressLine progress(call.console, call.control);
  return journal_for(call, project).sync(project, {});
}

}  // namespace

bool run_demo(const Invocation& call) {
  const fs::path folder = call.arguments.folder;
  Output& out = call.out();
  prepare(folder);
  create_sample_shop(folder / shop_file);
  const Arguments same_project{.config = (folder / project_file).string()};
  const Project project = Project::load(same_project.config);

  announce(call, "1. The first sync copies a sample shop, " + (folder / shop_file).string() +
                     ", into a warehouse.");
  const Report<TableResult> first = sync_all(call, project);
  if (!first.ok()) {
    return call.show(first);
  }
  if (!call.wants_json()) {
    print_text(out, first);
    out.line();
  }

  announce(call, "2. The shop trades for a day. The next sync finds and writes only the changes.");
  change_sample_shop(folder / shop_file);
  const Report<TableResult> second = sync_all(call, project);
  if (!call.show(second) || call.wants_json()) {
    return second.ok();
  }

  out.line();
  announce(call, "3. Reports run on the warehouse and leave the shop alone. Sales by category:");
  const std::unique_ptr<QueryWriter> writer = text_writer(out);
  query(project, sales_report, *writer, call.control);
  writer->finish();

  print_next_steps(out, same_project, project.warehouse, "shop.orders");
  out.line("Then try a database of your own:");
  out.line("  " + out.paint(Style::Cyan, "martsync sync --from postgres://USER@HOST/DATABASE"));
  return true;
}

}  // namespace martsync::cli
