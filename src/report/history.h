#pragma once

#include <nlohmann/json_fwd.hpp>

#include <chrono>
#include <string>

#include "connectors/warehouse.h"
#include "state/store.h"

namespace martsync {

/// Reads the run log for the dashboard. Times are microseconds since 1970. Where the warehouse has
/// no run log yet, every list is empty.
class History {
 public:
  using Json = nlohmann::json;

  /// What to count and list; an empty part lets everything through.
  struct EventFilter {
    Instant since;
    std::string name{};
    std::string kind{};
    std::string day{};  ///< As 2027-01-02, in UTC.
    bool errors_only = true;
  };

  explicit History(Warehouse& warehouse);

  /// The newest that started before the run `before`, or before now if that is 0.
  Json runs(std::int64_t before, bool only_failed, int most);
  /// With its tables and events; null if there is none.
  Json run(std::int64_t id);
  /// For each table, a letter for each of these runs, oldest first: `s`ynced, `u`nchanged, `f`ailed
  /// or `-` for one that left it out.
  Json outcomes(const Json& runs);
  /// Rows, duration and lag in steps of `step`, of one table or, with no name, of whole runs.
  Json series(const std::string& name, Instant since, std::chrono::microseconds step);
  /// One table's newest runs, and the newest events of it and its source.
  Json table(const std::string& name, const std::string& source);
  /// Counts by day, kind and name, and the newest events.
  Json events(const EventFilter& filter);

 private:
  /// `columns` are `name` or `name=expression`, led by `#` for a number and `@` for a time.
  Json select(const std::vector<std::string>& columns, const std::string& from, int most = 0);
  Json newest_events(const std::string& where, int most);
  [[nodiscard]] std::string is(const char* column, const std::string& text) const;

  const Dialect& dialect_;
  StateStore store_;
  Lease<Session> session_;
  bool exists_;
};

}  // namespace martsync
