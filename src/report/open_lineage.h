#pragma once

#include "martsync/run_record.h"
#include "project/project_settings.h"
#include "run/control.h"

namespace martsync {

/// Posts a START event, and a COMPLETE or FAIL, for each table that the run wrote or failed on, if
/// the project has `openlineage`. It logs a failure, gives up on the rest, and throws nothing.
void send_lineage(const ProjectSettings& project, const RunRecord& run, Control& control);

}  // namespace martsync
