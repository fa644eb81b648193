#pragma once

#include <string>
#include <utility>

#include "connectors/landing.h"
#include "load/staging.h"

namespace martsync {

/// Statements that are written now, for the warehouse to run whenever a table is written.
class Script {
 public:
  /// Its work tables are created through `session`, with names that start as `prefix` does.
  Script(Session& session, const Dialect& dialect, TableName prefix, std::string now,
         Landing& landing)
      : clock(std::move(now)),
        session_(session),
        dialect_(dialect),
        prefix_(std::move(prefix)),
        landing_(landing) {}

  /// What follows runs only where the SELECT finds a row; always, if it is empty.
  void only_if(const std::string& select) { landing_.blocks.push_back({select}); }
  void refuse_if(const std::string& select, const std::string& message) {
    landing_.blocks.push_back({select, message});
    only_if("");
  }
  void run(const std::string& statement) { landing_.blocks.back().steps.push_back({statement}); }

  /// An empty work table with the columns of the SELECT.
  TableName table_for(std::string select) {
    // The clock can be read only during a write.
    const std::string no_time = "cast(null as " + dialect_.type({"", {Kind::TimestampTz}}) + ")";
    for (std::size_t at = 0; (at = select.find(clock, at)) != std::string::npos;) {
      select.replace(at, clock.size(), no_time);
    }
    TableName table = prefix_.with_suffix(std::to_string(landing_.work_tables.size()));
    session_.execute(
        dialect_.create_as(table, "select * from (" + select + ") q where 1 = 0", true));
    landing_.work_tables.push_back(dialect_.table(table));
    return table;
  }
  void fill(const std::string& table, const std::string& select) {
    landing_.blocks.back().steps.push_back({"insert into " + table + " " + select, table});
  }
  /// A work table that gets the result of the SELECT.
  Stage compute(const std::string& select) {
    Stage stage{table_for(select)};
    fill(dialect_.table(stage.table), select);
    return stage;
  }

  const std::string clock;

 private:
  Session& session_;
  const Dialect& dialect_;
  TableName prefix_;
  Landing& landing_;
};

}  // namespace martsync
