#pragma once

#include <vector>

#include "cli/invocation.h"
#include "run/journal.h"

namespace martsync::cli {

/// Keeps the run log for one command, and sends its alerts. `project` outlives it.
Journal journal_for(const Invocation& call, const ProjectSettings& project);

void run_serve(const Invocation& call);

/// What `check` adds: the schedules' names, and with `--alerts` a trial by each channel.
void check_unattended(const Invocation& call, const ProjectSettings& project,
                      std::vector<Finding>& findings);

}  // namespace martsync::cli
