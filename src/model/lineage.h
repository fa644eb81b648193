#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "model/graph.h"

namespace martsync {

/// A column that a model's column is made from.
struct Origin {
  enum class Way : std::uint8_t {
    Copied,
    Computed,
    Consulted,  ///< It is counted, or decides between values; its own do not come through.
  };

  TableName table;
  std::string column;
  Way way = Way::Copied;

  auto operator<=>(const Origin&) const = default;
};

struct ColumnLineage {
  std::set<Origin> origins;
  bool derived = true;  ///< False where the SQL does not show them all.
};

/// A table as the warehouse names it, with its columns in their order.
struct KnownTable {
  TableName name;
  std::vector<std::string> columns;
};
/// Gives nothing for a table that is not known.
using TableFinder = std::function<std::optional<KnownTable>(const TableMention&)>;

/// Where each of a model's `columns` comes from, one step back: in the tables that its SQL reads.
/// The columns that martsync adds have no origins, but for a fact's keys.
std::vector<ColumnLineage> column_lineage(const Model& model,
                                          const std::vector<std::string>& columns,
                                          const TableFinder& find);

}  // namespace martsync
