#pragma once

#include "martsync/results.h"
#include "martsync/run_record.h"
#include "project/project_settings.h"

namespace martsync {

/// Adds what a command reports to the record of its run.
void add_to_record(RunRecord& run, const ProjectSettings& project,
                   const Report<TableResult>& report);
void add_to_record(RunRecord& run, const ProjectSettings& project,
                   const Report<TableVerdict>& report);
/// The same for a failure that is no one table's.
void add_to_record(RunRecord& run, const ProjectSettings& project, const Error& error);

}  // namespace martsync
