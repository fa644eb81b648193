#pragma once

#include "connectors/warehouse.h"

namespace martsync {

inline constexpr int format_version = 2;

/// Brings martsync's tables from the version `from`, which is 0 where there are none, to
/// `format_version`, in the open transaction.
void migrate(const Warehouse& warehouse, Session& session, int from);

}  // namespace martsync
