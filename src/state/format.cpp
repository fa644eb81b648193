#include "state/format.h"

#include <fmt/format.h>

#include "state/store.h"

namespace martsync {
namespace {

/// Runs statements in which `{text}`, `{number}`, `{real}` and `{time}` stand for types.
class Builder {
 public:
  Builder(const Warehouse& warehouse, Session& session)
      : warehouse_(warehouse), dialect_(warehouse.dialect()), session_(session) {}

  void create(const std::string& table, const std::string& columns) {
    session_.execute(fmt::format("create table {} ({})", dialect_.table({state_schema, table}),
                                 with_types(columns)));
  }
  void add_column(const std::string& table, const std::string& column, const std::string& type) {
    const TableName name{state_schema, table};
    session_.execute(dialect_.add_column(name, column, with_types(type)));
  }
  void index(const std::string& table, const std::vector<std::string>& columns,
             std::vector<std::string> types) {
    for (std::string& type : types) {
      type = with_types(type);
    }
    const std::string sql = dialect_.create_index(
        {state_schema, table}, {table + "_martsync_" + columns.front(), false, columns, types});
    if (warehouse_.abilities().wants_indexes && !sql.empty()) {
      session_.execute(sql);
    }
  }

 private:
  [[nodiscard]] std::string with_types(const std::string& sql) const {
    const auto type = [&](Kind kind) { return dialect_.type({"", {kind}}); };
    return fmt::format(fmt::runtime(sql), fmt::arg("text", type(Kind::Text)),
                       fmt::arg("number", type(Kind::Int64)), fmt::arg("real", type(Kind::Float64)),
                       fmt::arg("time", type(Kind::TimestampTz)));
  }

  const Warehouse& warehouse_;
  const Dialect& dialect_;
  Session& session_;
};

void to_version_1(Builder& build) {
  build.create("format", "version {number} not null");
  build.create("tables",
               "id {text} not null, target_schema {text} not null, target_name {text} not null, "
               "name {text} not null, source {text} not null, definition {text}, "
               "source_position {text}, row_count {number}, source_row_count {number}, "
               "synced_at {time}, error {text}");
  build.create("events",
               "happened_at {time} not null, name {text} not null, kind {text} not null, "
               "message {text} not null");
}

void to_version_2(Builder& build) {
  build.add_column("events", "run_id", "{number}");
  build.add_column("events", "step", "{text}");
  build.add_column("events", "code", "{text}");
  build.index("events", {"run_id"}, {"{number}"});
  build.create("runs",
               "id {number} not null, project {text}, command {text} not null, schedule {text}, "
               "started_at {time} not null, seconds {real} not null, outcome {text} not null, "
               "table_count {number}, changed_count {number}, failed_count {number}, "
               "inserted {number}, updated {number}, deleted {number}, row_count {number}, "
               "lag_seconds {real}, batches {number}");
  build.index("runs", {"id"}, {"{number}"});
  build.create("run_tables",
               "run_id {number} not null, name {text} not null, outcome {text} not null, "
               "method {text}, inserted {number}, updated {number}, deleted {number}, "
               "row_count {number}, seconds {real}, lag_seconds {real}, log_bytes {number}");
  build.index("run_tables", {"run_id"}, {"{number}"});
  build.index("run_tables", {"name", "run_id"}, {"{text}", "{number}"});
}

}  // namespace

void migrate(const Warehouse& warehouse, Session& session, int from) {
  Builder build(warehouse, session);
  if (from < 1) {
    to_version_1(build);
  }
  to_version_2(build);
  const std::string format = warehouse.dialect().table({state_schema, "format"});
  session.execute(fmt::format(
      fmt::runtime(from < 1 ? "insert into {} values ({})" : "update {} set version = {}"), format,
      format_version));
}

}  // namespace martsync
