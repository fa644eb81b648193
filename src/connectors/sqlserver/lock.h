#pragma once

#include <string>
#include <vector>

#include "connectors/sqlserver/session.h"

namespace martsync::sqlserver {

/// Takes an application lock on each table, all or none, for the life of the connection.
void lock_tables(odbc::Connection& connection, const Shared& shared,
                 const std::vector<TableName>& tables);

/// A statement that waits for the table's lock, and holds it until the transaction ends.
std::string lock_for_transaction(const Shared& shared, const TableName& table);

/// Waits for the one lock that every run's set-up takes. The transaction's end frees it.
void lock_set_up(odbc::Connection& connection, const Facts& facts);

/// How the names of the scratch tables that serve `target` begin.
std::string scratch_prefix(const Dialect& dialect, const TableName& target);

/// Drops, in `database` (empty for our own), the scratch tables whose targets nobody else has
/// locked.
void drop_leftovers(odbc::Connection& connection, const Facts& facts, const std::string& database);

}  // namespace martsync::sqlserver
