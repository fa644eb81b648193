#pragma once

#include <functional>
#include <string>

#include "connectors/postgres/session.h"

/// Statements that write a table's files anew. `table` is SQL.
namespace martsync::postgres {

/// Calls `alter`, in the open transaction. A rewrite hides every row from older snapshots, so where
/// it makes one, the rows are loaded again as frozen, which every snapshot sees.
void alter_in_sight(PostgresSession& session, const std::string& table,
                    const std::function<void()>& alter);

/// Removes dead rows from the files and old values from the statistics. False if an older snapshot
/// may have kept some.
bool compact(PostgresSession& session, const std::string& table);

}  // namespace martsync::postgres
