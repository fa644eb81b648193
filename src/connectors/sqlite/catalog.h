#pragma once

#include <string>
#include <vector>

#include "connectors/source.h"
#include "connectors/sqlite/database.h"

namespace martsync::sqlite {

/// A source table, and what reading it takes.
struct Relation {
  SourceTable table;
  std::string from{};   ///< What to write after FROM.
  std::string rowid{};  ///< A name for its row ids; empty where it has none.
  std::int64_t first_rowid = 0;
  std::int64_t last_rowid = 0;
};

/// Every table and view, but for SQLite's own, our triggers' and the shadow tables behind virtual
/// ones.
std::vector<TableName> list_tables(Database& database);

/// A table or view; or, where `sql` is given, that query. One that cannot be read has a fault.
Relation describe(Database& database, const TableName& name, const std::string& sql = "");

}  // namespace martsync::sqlite
