#pragma once

#include <vector>

#include "martsync/results.h"
#include "project/project_settings.h"
#include "state/table_state.h"

namespace martsync {

/// What the project says of a table that the warehouse has a state for.
TableSettings settings_of(const ProjectSettings& project, const TableState& state);

/// Each table as it stands at `at`, by name.
std::vector<TableStatus> table_statuses(const ProjectSettings& project, const States& states,
                                        Instant at);

/// Sets each lag for the time `at`, and marks the tables that are stale by then.
void age(std::vector<TableStatus>& tables, Instant at);

}  // namespace martsync
