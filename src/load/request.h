#pragma once

#include <string>
#include <vector>

#include "connectors/source.h"
#include "project/settings.h"
#include "state/table_state.h"

namespace martsync {

inline TableName history_of(const TableName& target) { return target.with_suffix("__history"); }

/// The keys that were deleted from a push table, with their sequence. It has the table's columns.
TableName tombstones_of(const TableName& target);
/// The two parts of a periodic model.
inline TableName open_part_of(const TableName& model) { return model.with_suffix("__open"); }
inline TableName closed_part_of(const TableName& model) { return model.with_suffix("__closed"); }
/// The table whose history or part this one would be.
inline TableName whole_of(const TableName& part) {
  return {part.schema, part.name.substr(0, part.name.rfind("__"))};
}

/// A source table that the project wants, and what the project says of it.
struct TableRequest {
  std::string name;    ///< In the project: shop.orders
  std::string source;  ///< The source's name in the project.
  TableName target;
  TableSettings settings;
  SourceTable table;
  bool in_default_schema = true;
  bool snake_case = false;

  /// The name that a source column gets in the warehouse.
  [[nodiscard]] std::string landed_name(const std::string& column) const;

  /// Whether a name or glob in the project file covers this source column, by either of its names.
  [[nodiscard]] bool covers(const Mention& mention, const std::string& column) const;
  /// The same for a rule that protects: so that none fails open, letter case does not count.
  [[nodiscard]] bool protects(const Mention& mention, const std::string& column) const;

  [[nodiscard]] bool excludes(const std::string& column) const;
  /// A mask that names the column beats a glob, and a later one an earlier. Null if there is none.
  [[nodiscard]] const Mask* mask_for(const std::string& column) const;
  /// The source column that a mention names; null if there is none.
  [[nodiscard]] const Column* column(const Mention& mention) const;

  [[nodiscard]] TableName history() const { return history_of(target); }
};

/// A name of a column in the project file, and whether the table has or had such a column.
struct ColumnMention {
  Mention mention;
  bool found;
};

/// `earlier` may be null.
std::vector<ColumnMention> column_mentions(const TableRequest& request,
                                           const TableDefinition* earlier);

}  // namespace martsync
