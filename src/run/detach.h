#pragma once

#include <string>
#include <vector>

#include "project/project_settings.h"
#include "run/control.h"

namespace martsync {

/// Removes from a source all that martsync put there for this project, or with `every_project` for
/// any. Returns a line for each thing. The copies stay as they are.
std::vector<std::string> detach(const ProjectSettings& project, const std::string& source,
                                bool every_project, Control& control);

}  // namespace martsync
