#pragma once

#include <vector>

#include "martsync/results.h"
#include "run/run.h"
#include "run/workbench.h"

/// What a run owes to copies that no selected table leads to any more.
namespace martsync {

/// The states of this source's copies whose target is no selected table's.
std::vector<TableState> left_behind(const Survey& survey, const States& states);

/// Where a table has been renamed, in the source or by the project, its copy follows. Returns the
/// events, by the new targets. With `pretend`, nothing is changed.
std::map<TableName, Event> follow_renames(Workbench& bench, const Survey& survey, bool pretend);

/// Reports the tables that the source has dropped, whose copies stay, and applies new masks to
/// every copy that is left behind. With `pretend`, nothing is changed.
std::vector<TableResult> tend_left_behind(Workbench& bench, const ProjectSettings& project,
                                          const Survey& survey, bool pretend);

}  // namespace martsync
