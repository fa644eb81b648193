#pragma once

#include <functional>
#include <memory>
#include <string>

#include "connectors/warehouse.h"
#include "engine/connection.h"
#include "engine/database.h"

namespace martsync::duckdb {

using AskHolder = std::function<void(const GuestQuery&)>;

/// Warehouse::query_for_guest. `own_name` is what DuckDB's own clients call the database.
void run_for_guest(engine::Database& database, const std::string& own_name,
                   const GuestQuery& query);

/// The guest's side: a session that only reads, each time by asking.
std::unique_ptr<Session> guest_session(AskHolder ask);

/// Writes the result of `select` to a file.
void copy_to_parquet(engine::Connection& connection, const std::string& select,
                     const std::string& file);

}  // namespace martsync::duckdb
