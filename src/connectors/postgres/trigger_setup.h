#pragma once

#include <string>
#include <vector>

#include "connectors/change_feed.h"
#include "connectors/postgres/connection.h"

namespace martsync::postgres {

/// What one feed puts in a source's schema `martsync`: a table of entries, a table that says how
/// far they are purged, and for each followed table a function and the trigger that calls it.
///
/// An entry has its transaction, its table and the row's key as texts. One with no key says only
/// that the table has changed.
class TriggerSetup {
 public:
  TriggerSetup(Connection& connection, const Cancellation& cancellation, std::string id)
      : connection_(connection), cancellation_(cancellation), id_(std::move(id)) {}

  [[nodiscard]] std::string entries() const { return "martsync.changes_" + id_; }
  [[nodiscard]] std::string purged() const { return "martsync.purged_" + id_; }
  [[nodiscard]] std::string trigger() const { return "martsync_" + id_; }
  bool exists();

  /// Each throws, with how to mend it, unless the next two could do their work.
  void check_database();
  void check_table(const Followed& table);

  /// Makes the two tables, and removes the triggers of tables that are not in `kept`.
  void prepare(const std::vector<TableName>& kept);
  void install(const Followed& table);

  std::vector<std::string> remove(bool every_project);

 private:
  [[nodiscard]] std::string function(const Followed& table) const;
  bool is_installed(const Followed& table);
  /// Drops the functions whose names start as `pattern` says, and whose table `c` meets
  /// `condition`.
  std::vector<std::string> drop_functions(const std::string& pattern, const std::string& condition);

  Connection& connection_;
  const Cancellation& cancellation_;
  std::string id_;
};

}  // namespace martsync::postgres
