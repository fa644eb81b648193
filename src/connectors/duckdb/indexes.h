#pragma once

#include <string>

#include "connectors/warehouse.h"

/// DuckDB alters no table that has an index, and counts one as there until its drop has committed.
/// So users' indexes are set aside, as statements in a table of the warehouse, which outlast a
/// kill.
namespace martsync::duckdb {

/// Drops the table's indexes, in the open transaction. True if it had any.
bool set_indexes_aside(Session& session, const TableName& table);

/// Has those of `table` that are set aside follow a column to its new name.
void rename_in_indexes(Session& session, const TableName& table, const std::string& from,
                       const std::string& to);

/// Outside any transaction. One whose column is gone is forgotten, and one that fails otherwise
/// waits for the next call.
void put_indexes_back(Session& session);

}  // namespace martsync::duckdb
