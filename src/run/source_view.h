#pragma once

#include <functional>
#include <memory>

#include "connectors/project_view.h"
#include "project/project_settings.h"
#include "state/table_state.h"

namespace martsync {

/// `read_states` is called at most once, and only if the source asks for a position.
std::shared_ptr<ProjectView> view_for(const ProjectSettings& project, const SourceSettings& source,
                                      std::function<States()> read_states);

}  // namespace martsync
