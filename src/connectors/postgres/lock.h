#pragma once

#include <string>
#include <vector>

#include "connectors/postgres/session.h"

/// Who may write a warehouse table, and whose scratch tables are whose.
namespace martsync::postgres {

std::uint64_t lock_number(const TableName& table);

/// Takes an advisory lock for each table, held until the session ends. Waits a bounded time for
/// another run to finish, then names it.
void lock_tables(PostgresSession& session, const std::vector<TableName>& tables,
                 const Cancellation& cancellation);

/// How the names of the scratch tables that serve `target` begin.
std::string scratch_prefix(const TableName& target);

/// Drops the scratch tables whose target this session has locked, or no one has.
void drop_leftovers(PostgresSession& session, const std::string& staging);

}  // namespace martsync::postgres
