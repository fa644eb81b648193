#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "data/instant.h"
#include "data/names.h"
#include "data/type.h"

namespace martsync {

/// A mask, without anything that it hides. Every part is empty for a column that has none.
struct MaskRecord {
  std::string method;
  std::string key_digest;        ///< Of a hash.
  std::string condition_digest;  ///< Of `when` or `unless`.

  bool operator==(const MaskRecord&) const = default;
};

/// A column of a copy that martsync fills, or once filled.
struct ColumnState {
  Column source;         ///< As the source had it.
  Column stored;         ///< Its name in the warehouse, and the type that martsync gave it there.
  std::string arriving;  ///< The type that it arrives with, in the warehouse's spelling.
  MaskRecord mask{};
  bool retired = false;  ///< It keeps its last values, and the source no longer fills it.
  std::vector<std::string> former_names{};  ///< Older lake files have it under these.

  bool operator==(const ColumnState&) const = default;
};

/// Columns go by their names in the warehouse.
struct ReferenceState {
  std::vector<std::string> columns;
  TableName parent;
  std::vector<std::string> parent_columns;

  bool operator==(const ReferenceState&) const = default;
};

/// A table as it was before a reload.
struct KeptCopy {
  TableName table;
  std::string synced_at;  ///< The source instant that it shows; may be empty.

  bool operator==(const KeptCopy&) const = default;
};

/// All that martsync knows of how a copy was made.
struct TableDefinition {
  TableName source_table;
  bool in_default_schema = true;
  bool is_view = false;
  bool is_query = false;
  std::string identity;     ///< SourceTable::identity
  std::string fingerprint;  ///< The position holds only while this stays the same.
  bool gone = false;        ///< The source no longer has the table.
  bool made_here = true;    ///< Else the user made it, and its definition is theirs.

  std::vector<ColumnState> columns;
  /// Source columns that are left out by choice, by name and id: none is new, and none is copied
  /// merely because it was renamed.
  std::map<std::string, std::string> left_out;
  std::set<std::string> held_back;      ///< Source columns that wait for --accept-columns.
  std::map<std::string, Type> widened;  ///< Source columns whose values outgrew their type.
  std::vector<std::string> key;
  bool rekeyed = false;  ///< The stored keys no longer say which source row each row is.
  bool soft_deletes = false;
  std::vector<ReferenceState> references;

  bool has_history = false;
  bool history_in_step = false;    ///< Its open versions are the copy's rows.
  std::vector<KeptCopy> kept;      ///< Copies from before reloads, oldest first.
  std::vector<std::string> lakes;  ///< Every folder that has held its changes; the last is current.
  bool lake_in_step = false;
  std::string lake_commit;  ///< Lake files that are pending under this name have been committed.
  bool must_erase = false;  ///< Storage may still hold values that are now masked or left out.

  /// Differs whenever the rows do, so that a model can tell what it has seen. May be empty.
  std::string changed_at;

  bool operator==(const TableDefinition&) const = default;
};

/// One row of `martsync.tables`.
struct TableState {
  TableName target;
  std::string name;                             ///< In the project.
  std::string source;                           ///< Its source's name; empty for a model.
  std::optional<TableDefinition> definition{};  ///< Empty for a table that has only ever failed.
  std::string position{};
  std::int64_t rows = 0;               ///< Live rows in the copy.
  std::int64_t source_rows = 0;        ///< Fewer than `rows` where deletes are ignored.
  std::optional<Instant> synced_at{};  ///< The source instant that the copy shows.
  std::optional<std::string> error{};  ///< Of the last run, if it failed.

  bool operator==(const TableState&) const = default;
};

[[nodiscard]] inline bool is_model(const TableState& state) { return state.source.empty(); }

/// How the identity of a push table begins.
inline constexpr const char* pushed_identity = "push ";

[[nodiscard]] inline bool is_pushed(const TableDefinition& definition) {
  return definition.identity.starts_with(pushed_identity);
}
/// A push table's `source_rows` counts its direct writes, and a model's those that reached it.
[[nodiscard]] inline bool counts_writes(const TableState& state) {
  return is_model(state) || (state.definition && is_pushed(*state.definition));
}

using States = std::map<TableName, TableState>;

std::string to_json(const TableDefinition& definition);
TableDefinition parse_definition(const std::string& json);

}  // namespace martsync
