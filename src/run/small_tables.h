#pragma once

#include "run/job.h"

namespace martsync {

/// Asks both sides at once about many small tables what each table's capture would ask alone, at
/// the cost of a round trip. Where that fails they do ask alone, which shows whose fault it was.
void look_ahead(LoadContext& context, Snapshot& snapshot, const std::vector<Job*>& jobs);

}  // namespace martsync
