#pragma once

#include "project/project.h"
#include "run/results.h"
#include "state/run_record.h"

namespace martsync {

/// Adds what a command reports to the record of its run.
void add_to_record(RunRecord& run, const Project& project, const Report<TableResult>& report);
void add_to_record(RunRecord& run, const Project& project, const Report<TableVerdict>& report);
/// The same for a failure that is no one table's.
void add_to_record(RunRecord& run, const Project& project, const Error& error);

}  // namespace martsync
