#pragma once

#include "run/commands.h"
#include "run/run.h"
#include "run/workbench.h"

/// The models' share of each command. It comes after the sources', and adds to their report.
namespace martsync {

/// Applies new masks to what models have stored, and builds those that are still behind.
void sync_models(Run& run, Report<TableResult>& report);
/// The same on a bench that is at hand, and with no masks to apply.
void catch_up_models(const ProjectSettings& project, Models& models, Workbench& bench);
/// What has been done to the models since the last call.
std::vector<TableResult> model_results(Models& models, const Warehouse& warehouse);

void preview_models(Run& run, const SyncOptions& options, Report<TablePreview>& report);

/// Compares each model with a rebuild.
void verify_models(Run& run, Report<TableVerdict>& report);
TableVerdict verdict_on_model(const TableResult& rebuilt);

}  // namespace martsync
