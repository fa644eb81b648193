#pragma once

#include <map>
#include <string>
#include <vector>

#include "connectors/source.h"
#include "engine/connection.h"

namespace martsync::duckdb {

/// `select`, for which `schemas` lists those of the database in use: `schema_oid`, `path` as SQL,
/// and the `label` that martsync knows it by, which is `a_b` for a schema b inside a.
std::string with_schemas(const std::string& select);

/// For each table that `describe_tables` gives, its whole name as SQL.
std::map<TableName, std::string> table_paths(engine::Connection& connection);

/// Every table and view of the database that `connection` uses. Each column's `native` is its type
/// there.
std::vector<SourceTable> describe_tables(engine::Connection& connection);

/// The columns of a SELECT, likewise.
Columns describe_select(engine::Connection& connection, const std::string& select);

}  // namespace martsync::duckdb
