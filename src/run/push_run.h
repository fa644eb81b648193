#pragma once

#include <optional>
#include <vector>

#include "martsync/results.h"
#include "push/pushed_rows.h"
#include "run/run.h"

/// The share of push tables in each command.
namespace martsync {

/// Gives the chosen tables of a push source the shape that the project asks for, and applies
/// `pushed` to them. Adds a result for each.
void sync_push_tables(Run& run, Survey& survey, const std::optional<Pushed>& pushed,
                      std::vector<TableResult>& results);

/// Once the models are built: has direct writes reach the entities as they now are.
void connect_push_tables(Run& run, Report<TableResult>& report);

std::vector<TablePreview> preview_push_tables(Run& run, const Survey& survey);

}  // namespace martsync
