#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "load/context.h"
#include "load/request.h"

namespace martsync {

/// The columns that a copy is to have, and its key.
struct Shape {
  std::vector<CopiedColumn> columns;
  std::map<std::string, std::string> left_out;  ///< As in TableDefinition.
  std::set<std::string> held_back;
  std::vector<std::string> key;  ///< By staged names; empty for a bag of rows.
  bool key_enforced = false;     ///< The source itself keeps it unique.
  std::vector<std::string> notes;
  std::shared_ptr<const TableTransform> transform{};

  /// Whether a transform writes this source column.
  [[nodiscard]] bool rewrites(const std::string& name) const;
  /// Null for a source column that is not copied.
  [[nodiscard]] const CopiedColumn* from_source(const std::string& name) const;
  /// The staged names of these source columns; nothing unless every one is copied.
  [[nodiscard]] std::optional<std::vector<std::string>> staged_names(
      const std::vector<std::string>& names) const;
};

struct ShapeOptions {
  const TableDefinition* earlier;  ///< How this table was last copied, under any name; may be null.
  const std::map<std::string, Type>& widened;
  bool relay;  ///< The source and the warehouse are of one engine.
  bool accept_columns;
};

Shape choose_shape(LoadContext& context, const TableRequest& request, const ShapeOptions& options);

/// The source columns that these mentions name. Nothing where one is missing and they stand under a
/// glob, which covers tables without them; elsewhere that is an error.
std::optional<std::vector<std::string>> mentioned_columns(const TableRequest& request,
                                                          const std::vector<Mention>& mentions);

}  // namespace martsync
