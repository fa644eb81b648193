#pragma once

#include <functional>

#include "martsync/run_record.h"
#include "project/project_settings.h"
#include "run/control.h"

namespace martsync {

/// Runs the project's schedules and answers HTTP, until cancellation. `ended` is told of each run,
/// and `wants_reload` is asked whether to read the project file again. Throws only if it cannot
/// start.
void serve(ProjectSettings project, Control& control,
           const std::function<void(const RunRecord&)>& ended,
           const std::function<bool()>& wants_reload);

}  // namespace martsync
