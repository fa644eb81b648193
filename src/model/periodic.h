#pragma once

#include "model/build.h"

namespace martsync {

/// Makes the two parts of a periodic model, and what shows them as one.
void create_periodic(Workspace& space, const TableName& model, const Columns& columns);

/// Makes the view over the parts anew, for a warehouse that has no partitions.
std::vector<std::string> join_parts(const Dialect& dialect, const TableName& model,
                                    const Columns& columns);

/// If the open period has ended, moves its rows among the closed ones and opens the present one.
/// True if it did.
bool close_period(Build& build);

}  // namespace martsync
