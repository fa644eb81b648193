#include "run/commands.h"
#include "run/shared_warehouse.h"

namespace martsync {
namespace {

void read(const ProjectSettings& project, Control& control, const GuestQuery& query) {
  constexpr auto access = WarehouseOptions::Access::Query;
  const auto work = [&](Warehouse& warehouse) {
    if (project.warehouse.is_in_memory() && control.shared->has_been_written()) {
      warehouse.query_for_guest(query);
    } else if (query.sink != nullptr) {
      warehouse.query(query.sql, *query.sink);
    } else {
      warehouse.query_to_parquet(query.sql, query.parquet_file);
    }
  };
  try {
    work(*borrow_warehouse(project, access, control));
  } catch (const Error& refusal) {
    if (refusal.code != "confined" || project.warehouse.is_in_memory()) {
      throw;
    }
    // What serve does not run for us, we may run ourselves while it leaves the file alone.
    std::unique_ptr<Warehouse> own;
    try {
      own = open_warehouse({project.warehouse, access, "", control.cancellation, false});
    } catch (const Error&) {
      throw refusal;
    }
    work(*own);
  }
}

}  // namespace

void query(const ProjectSettings& project, const std::string& sql, TextSink& sink,
           Control& control) {
  read(project, control, {sql, &sink});
}

void query_to_parquet(const ProjectSettings& project, const std::string& sql,
                      const std::filesystem::path& file, Control& control) {
  read(project, control, {sql, nullptr, file});
}

}  // namespace martsync
