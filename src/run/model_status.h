#pragma once

#include <vector>

#include "martsync/results.h"
#include "project/project_settings.h"
#include "state/table_state.h"

namespace martsync {

/// Says of each model among `tables` whether it is behind, and adds those that were never built.
void judge_models(const ProjectSettings& project, const States& states,
                  std::vector<TableStatus>& tables);

}  // namespace martsync
