#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "connectors/source.h"
#include "connectors/sqlserver/server.h"
#include "connectors/sqlserver/types.h"

namespace martsync::sqlserver {

/// A table, a view or a query, and how to read it.
struct Relation {
  SourceTable table;
  std::string from{};
  std::map<std::string, NativeType> types{};
  /// The columns whose true values we would not get, each with the reason.
  std::map<std::string, Error> refused{};
  std::string rowversion{};  ///< The name of such a column, if there is one.
  std::string untracked{};   ///< Why that column, or its lack, does not show every change.
  std::set<std::string> computed{};
  bool has_row_security = false;

  /// A column in SQL.
  [[nodiscard]] std::string sql(const std::string& column) const;
};

/// `query` with this server's SQL for `{object_name}` of the row `o` of sys.objects, and for the
/// `{column_name}` and the four values of the `{type}` of `c` of sys.columns and `t` of sys.types.
std::string catalog_sql(const Facts& facts, const char* query);
/// The type whose four values start at `first`.
NativeType type_in(const TextRow& row, std::size_t first);

/// Empty for NULL.
std::string text_in(const TextRow& row, std::size_t index);

/// Every table and view.
std::vector<Relation> list_relations(odbc::Connection& connection, const Facts& facts);

/// Throws unless the query runs.
Relation describe_query(odbc::Connection& connection, const TableName& name,
                        const std::string& sql);

/// Columns of tables that dynamic data masking hides from us.
using Masked = std::set<std::pair<TableName, std::string>>;
Masked masked_columns(const std::vector<Relation>& relations);

/// Masks reach through views and queries, where the catalog does not show them. So this refuses
/// each column that the server does not trace to one outside `masked`.
void refuse_masked(odbc::Connection& connection, const Masked& masked, Relation& relation);

/// The same, given for each column its name and the schema, table and column that it comes from.
void refuse_masked(const TextTable& origins, const Masked& masked, Relation& relation);

}  // namespace martsync::sqlserver
