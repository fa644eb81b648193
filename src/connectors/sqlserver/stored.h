#pragma once

#include <vector>

#include "connectors/sqlserver/server.h"
#include "connectors/warehouse.h"

namespace martsync::sqlserver {

/// Every table and view of a warehouse.
std::vector<StoredTable> stored_tables(odbc::Connection& connection, const Facts& facts);

/// The columns of one table or view, with their own types.
Columns stored_columns(odbc::Connection& connection, const Facts& facts, const TableName& table);

/// The indexes that martsync made on a table.
std::vector<Dialect::Index> our_indexes(odbc::Connection& connection, const Facts& facts,
                                        const TableName& table);

}  // namespace martsync::sqlserver
