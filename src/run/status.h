#pragma once

#include <vector>

#include "connectors/warehouse.h"
#include "project/project.h"
#include "run/results.h"
#include "state/table_state.h"

namespace martsync {

/// What the project says of a table that the warehouse has a state for.
TableSettings settings_of(const Project& project, const TableState& state);

/// Each table as it stands at `at`, by name.
std::vector<TableStatus> table_statuses(const Project& project, Warehouse& warehouse, Instant at);

}  // namespace martsync
