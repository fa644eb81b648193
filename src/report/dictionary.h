#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "connectors/source.h"
#include "connectors/warehouse.h"
#include "martsync/results.h"
#include "model/lineage.h"
#include "project/project_settings.h"
#include "state/table_state.h"

namespace martsync {

/// What the warehouse holds, and where each column comes from. It has no value, no SQL and no
/// condition of a mask, since any of those may be secret.
struct Dictionary {
  /// A column of a table in a source or in the warehouse.
  struct Link {
    std::string source;  ///< Empty for the warehouse.
    TableName table;
    std::string column;
    Origin::Way way = Origin::Way::Copied;
    std::string mask{};  ///< The method that stands between, if one does.

    auto operator<=>(const Link&) const = default;
  };
  struct Field {
    std::string name;
    std::string type;
    std::string description{};
    bool is_key = false;
    std::string mask{};
    bool masked_always = true;  ///< Else only in the rows that a condition picks.
    std::vector<Link> from{};   ///< One step back.
    std::vector<Link> roots{};  ///< All the way back: to sources, and to tables of the user's own.
    std::string why_underived{};  ///< Empty if `from` is all.
    bool roots_known = true;
    std::string note{};
  };
  struct Table {
    TableStatus status;
    TableName target;
    std::string kind;  ///< "copy", or a model's.
    std::optional<TableName> source_table{};
    std::string description{};
    std::vector<TableName> inputs{};
    std::vector<std::string> left_out{};
    std::vector<Field> fields{};
  };

  /// What only a source can tell.
  struct SourceFacts {
    Comments comments;
    std::vector<SourceTable> tables;  ///< Needed only for a source with `sql` tables.
    std::string default_schema;
  };

  static Dictionary read(const ProjectSettings& project, Warehouse& warehouse,
                         const std::map<std::string, SourceFacts>& sources,
                         const Cancellation& cancellation);

  /// The project's name for a table of the warehouse.
  [[nodiscard]] std::string name_of(const TableName& target) const;

  std::vector<Table> tables;  ///< Copies, and then each model after its inputs.
  std::map<TableName, std::size_t> places;
};

/// The tables that a model reads, needs or looks up: martsync's by their targets, others as
/// written.
std::vector<TableName> inputs_of(const Model& model, const States& states);

}  // namespace martsync
