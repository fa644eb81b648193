#pragma once

#include "load/table_plan.h"

/// A push table has no source to be read again, so a change of its settings must suit its rows.
namespace martsync {

/// Comes before anything that `plan` asks for is done. Throws where that would lose rows, or leave
/// them beyond the reach of later pushes. The session has the table locked.
void prepare_for_change(LoadContext& context, Session& session, const TablePlan& plan,
                        States& states);

/// Whether its key is made of other columns than it was.
bool has_new_key(const TablePlan& plan);

}  // namespace martsync
