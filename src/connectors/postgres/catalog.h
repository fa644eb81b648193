#pragma once

#include <string>
#include <vector>

#include "connectors/postgres/connection.h"
#include "connectors/source.h"

namespace martsync::postgres {

/// A source table, and what reading it takes.
struct Relation {
  SourceTable table;
  std::string from{};  ///< What to write after FROM.
  /// What LOCK TABLE is given so that it is not rewritten under a snapshot. Empty where that
  /// statement cannot be used: only a read locks such a relation.
  std::string lock{};
  /// Keeps out the rows of a partition that is attached after the snapshot began.
  std::string partitions{};
  std::int64_t pages = 0;      ///< Of its largest partition; 0 where it cannot be read in ranges.
  std::int64_t deletes = 0;    ///< How many rows the statistics have seen deleted, so far.
  std::string untracked{};     ///< Why `xmin` does not show its changes.
  std::vector<Oid> members{};  ///< Itself and its partitions.
  bool defers_uniqueness = false;  ///< It has a unique constraint that is checked late.
};

/// `"schema"."name"`
std::string sql_name(const TableName& name);

/// Every table and view, from the catalog alone: it waits for no lock, and sizes are estimates.
std::vector<Relation> list_relations(Connection& connection);

/// These tables and views, which the caller has locked, with their true sizes.
std::vector<Relation> describe_locked(Connection& connection, const std::vector<TableName>& names);

/// A query as a relation. The caller is in a transaction, which a failure leaves failed.
Relation describe_query(Connection& connection, const TableName& name, const std::string& sql);

/// Equal for two connections just when they are to one database of one running server. It changes
/// with a restart or a crash, after which the server may hold an older state with the same ids.
std::string database_identity(Connection& connection);

}  // namespace martsync::postgres
