#include "run/commands.h"
#include "run/shared_warehouse.h"

namespace martsync {
namespace {

void read(const ProjectSettings& project, Control& control,
          const std::function<void(Warehouse&)>& work) {
  constexpr auto access = WarehouseOptions::Access::Query;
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
  read(project, control, [&](Warehouse& warehouse) { warehouse.query(sql, sink); });
}

void query_to_parquet(const ProjectSettings& project, const std::string& sql,
                      const std::filesystem::path& file, Control& control) {
  read(project, control,
       [&](Warehouse& warehouse) { warehouse.query_to_parquet(sql, file.string()); });
}

}  // namespace martsync
