#pragma once

#include <string>
#include <vector>

#include "project/project_settings.h"
#include "run/control.h"

namespace martsync {

/// The names that a run of `schedule` is given: what it selects, and all that is built from that.
std::vector<std::string> selected_names(const Schedule& schedule);

/// Throws a usage Error if a schedule selects what the project does not have.
void check_schedules(const ProjectSettings& project, Control& control);

/// The project file as it is now. Throws if it is wrong, if it names what the sources that answer
/// do not have, or if it changes what only a restart can.
ProjectSettings reread(const ProjectSettings& running, Control& control);

}  // namespace martsync
