#pragma once

#include <map>
#include <string>
#include <vector>

#include "load/table_plan.h"

namespace martsync {

/// The key and the indexes that martsync keeps on one table. It knows its own by their names, which
/// also say what they are on, so it never touches a user's.
class Indexes {
 public:
  /// For `target`, the copy or the history of `plan`.
  Indexes(LoadContext& context, const TablePlan& plan, const Target& target);

  /// Whether the table has a primary key of martsync's making.
  static bool has_key(const StoredTable& table);

  /// Whether it will have one after `create`.
  [[nodiscard]] bool wants_key() const;

  /// Whether `drop` would drop the primary key.
  [[nodiscard]] bool drops_key() const;

  /// Drops those that are not wanted any more. With `for_big_load`, all but the key.
  void drop(Session& session, bool for_big_load);
  /// Creates those that are missing; the key comes first. True if there were any.
  bool create(Session& session, const TableName& table) const;
  /// What `create` would run.
  [[nodiscard]] std::vector<std::string> statements(const TableName& table) const;

 private:
  struct Wanted {
    std::vector<std::string> columns;
    bool primary;
    std::string mark;  ///< Part of its name.
  };

  void want(const std::vector<std::string>& columns, bool primary);
  [[nodiscard]] bool is_wanted(const std::string& name) const;
  [[nodiscard]] bool exists(const Wanted& index) const;

  const Dialect& dialect_;
  const TablePlan& plan_;
  TableName table_;
  std::string shard_column_;
  std::map<std::string, std::string> types_;  ///< By column.
  std::vector<Wanted> wanted_;
  std::vector<std::string> present_;
};

bool is_our_index(const std::string& name);

/// Adds to the plan's indexes those by which the upkeep of models finds the table's rows.
void add_lookup_indexes(const LoadContext& context, TablePlan& plan);

}  // namespace martsync
