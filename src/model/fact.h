#pragma once

#include <string>

#include "load/change_set.h"
#include "model/dimension.h"

namespace martsync {

/// Gives a placeholder to each of these facts whose member its dimension lacks.
void add_early_members(Build& build, const TableName& facts);

/// A SELECT, for a Scope, of the facts that are dated in versions which `changes` have just added
/// to the dimension of `lookup`. The fact has a `time`.
std::string facts_in_new_versions(const Workspace& space, const ModelSettings& fact,
                                  const Lookup& lookup, const ChangeSet& changes);

}  // namespace martsync
