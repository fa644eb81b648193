#pragma once

#include <functional>

#include "martsync/run_record.h"
#include "project/project_settings.h"
#include "run/control.h"

namespace martsync {

/// Runs the project's schedules and answers HTTP, until cancellation. SIGHUP has it read the
/// project file again. `ended` is told of each run. Throws only if it cannot start. Call it before
/// any other thread exists.
void serve(ProjectSettings project, Control& control,
           const std::function<void(const RunRecord&)>& ended);

}  // namespace martsync
