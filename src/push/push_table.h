#pragma once

#include <optional>
#include <string>

#include "load/table_plan.h"

namespace martsync {

/// What the SQL for pushes needs to know of a push table, once it has its shape.
class PushTable {
 public:
  PushTable(LoadContext& context, const TablePlan& plan);

  /// Creates the table of tombstones if it is missing.
  void keep_tombstones(Session& session) const;
  /// For `rows`, the last of each of their keys: the statements that give those that are deleted a
  /// tombstone, and take it from those that live.
  [[nodiscard]] std::vector<std::string> bury(const std::string& rows) const;
  /// The order of rows with one key, from the oldest. A row with no sequence is the newest.
  [[nodiscard]] std::string order(const std::string& alias, bool newest_first) const;
  /// The condition that a row carries a true `delete_flag`.
  [[nodiscard]] std::string deletes(const std::string& alias) const;
  [[nodiscard]] std::string same_key(const std::string& a, const std::string& b) const;
  [[nodiscard]] std::string key_groups(const std::string& alias) const;
  [[nodiscard]] std::string key_list(const std::string& alias) const;

  Target copy;
  std::string table;  ///< As SQL.
  /// Both are SQL, and empty where it has no sequence. A deleted key keeps its last sequence among
  /// the tombstones, so that an older row that comes late does not bring it back.
  std::string sequence;
  std::string tombstones;

 private:
  LoadContext& context_;
  TableName tombstone_table_;
  Columns key_;
  std::vector<std::string> buried_;
};

}  // namespace martsync
