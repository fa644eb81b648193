#pragma once

#include <chrono>
#include <string>

#include "connectors/warehouse.h"
#include "martsync/run_record.h"

namespace martsync {

/// Adds to a run what the warehouse knows: each table's lag, and the tables that the failure of
/// their source left as they were.
void complete_run(Warehouse& warehouse, RunRecord& run);

/// Writes a run of `project` and its errors, in one transaction. The format must be current.
void write_run(Warehouse& warehouse, const std::string& project, const RunRecord& run);

/// Removes the runs of `project` that started over `retention` ago, with their events. So that most
/// runs remove nothing, it waits until the oldest is a twentieth over.
void trim_runs(Warehouse& warehouse, const std::string& project,
               std::chrono::milliseconds retention);

}  // namespace martsync
