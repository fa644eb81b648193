#pragma once

#include <optional>
#include <vector>

#include "load/reshape.h"
#include "load/shape.h"
#include "martsync/event.h"

namespace martsync {

/// A stored column that holds values which the project no longer allows there.
struct Cleaning {
  std::string column;              ///< Its present name in the warehouse.
  std::optional<ColumnMask> mask;  ///< Empty where the column is to be removed.
};

/// How a copy's columns follow the source's and the project file's. Nothing that only the source
/// has dropped or narrowed is lost.
struct DriftPlan {
  Reshape reshape;
  std::vector<ColumnState> columns;  ///< What the state will record.
  std::vector<Event> events;
  std::vector<std::string> from_source;  ///< The events that the source caused, for `drift: stop`.
  /// These come first, and then the drift is planned again.
  std::vector<Cleaning> cleanings;
  bool rekeyed = false;
};

/// `earlier` is null for a table that martsync has not filled yet.
DriftPlan plan_drift(LoadContext& context, const TableRequest& request, const Shape& shape,
                     const TableDefinition* earlier);

/// For a column that the source no longer fills, so that only its name says which rules cover it.
std::optional<Cleaning> cleaning_by_name(LoadContext& context, const TableRequest& request,
                                         const TableDefinition& earlier, const ColumnState& column);

}  // namespace martsync
