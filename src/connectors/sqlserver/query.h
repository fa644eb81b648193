#pragma once

#include <string>

#include "connectors/sqlserver/server.h"
#include "martsync/text_table.h"

namespace martsync::sqlserver {

/// T-SQL has no read-only transaction, so each of these runs in one that is never committed.
void print_query(const Server& server, const std::string& sql, TextSink& sink);
void write_query_to_parquet(const Server& server, const std::string& sql, const std::string& file);

}  // namespace martsync::sqlserver
