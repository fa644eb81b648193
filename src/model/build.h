#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "load/change_set.h"
#include "martsync/event.h"
#include "model/record.h"
#include "model/scope.h"

namespace martsync {

inline constexpr const char* is_current = "_is_current";
inline constexpr const char* is_placeholder = "_is_placeholder";
inline constexpr const char* period_column = "_period";
inline constexpr const char* is_open = "_is_open";
inline constexpr const char* inserted_at = "_inserted_at";
inline constexpr const char* updated_at = "_updated_at";
inline constexpr const char* calendar_day = "date";
inline constexpr int unknown_member = -1;

/// One model on its way up to date: what each kind makes its rows from.
struct Build {
  Workspace& space;
  const Model& model;
  const ModelSettings& settings;
  ModelRecord& record;
  std::vector<Event>& events;
  /// Gives a dimension the members that a SELECT of keys names, and that it lacks. False for none.
  std::function<bool(const TableName& dimension, const std::string& keys)> add_placeholders;

  bool follows_changes = false;  ///< Later changes of its inputs can be traced to its rows.
  Columns columns{};             ///< Of its table.
  Columns given{};               ///< Those that its SQL fills.
  Columns key{};                 ///< Of its SQL's rows.
  std::optional<Scope> scope{};  ///< Empty where all rows are made.
  /// A relation for each query: its rows in the scope.
  std::vector<std::string> rows{};
  /// Its rows in the scope, as they are; empty where its table is yet to be made.
  std::string stored{};
  Distribution distribution{};  ///< Of its table.

  /// Throws, naming some, if two of the rows of `queries[index]`, kept in `table`, have one key.
  void check_key(std::size_t index, const TableName& table) const;
};

/// The columns that a kind adds to those of its SQL. A dimension's key goes first, the rest last.
Columns added_columns(const ModelSettings& settings);

/// Each is a SELECT of the rows that the table is to have in the scope. It names every column.
std::string dimension_rows(Build& build);
std::string fact_rows(Build& build);
std::string entity_rows(Build& build);
std::string periodic_rows(Build& build);

}  // namespace martsync
