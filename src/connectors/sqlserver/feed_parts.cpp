#include "connectors/sqlserver/feed_parts.h"

#include <fmt/format.h>

#include <algorithm>

#include "data/sql_text.h"

namespace martsync::sqlserver {

FeedControl::FeedControl(const FeedOptions& options)
    : server(options.source.url, options.source.cancellation,
             std::chrono::ceil<std::chrono::seconds>(options.source.timeout)),
      connection(server.connect()),
      facts(Facts::ask(*connection)) {}

void FeedControl::require_snapshots() const {
  if (!facts.has_snapshots) {
    throw Error(
        "its changes cannot be followed while snapshot isolation is off",
        "Run: alter database " + quote_name(facts.database) + " set allow_snapshot_isolation on");
  }
  connection->execute("set transaction isolation level snapshot");
}

std::vector<std::string> key_names(const FeedRead& table) {
  std::vector<std::string> names = names_of(table.key);
  std::ranges::transform(names, names.begin(), quote_name);
  return names;
}

void read_again(FeedSnapshot& snapshot, const FeedRead& table, const std::string& dirty) {
  const Relation& relation = snapshot.relation(table.selection);
  const std::string is_dirty =
      fmt::format("exists (select 1 from ({}) _martsync_dirty where {})", dirty,
                  join(table.key, " and ", [&](const Column& column) {
                    return fmt::format("_martsync_dirty.{} = {}", quote_name(column.name),
                                       relation.sql(column.name));
                  }));
  table.sink->add_gone(
      snapshot.scan_from(relation.table, table.key,
                         fmt::format("({}) {}", dirty, quote_name(relation.table.name.name)), ""));
  table.sink->add_present(
      snapshot.scan_from(relation.table, table.columns,
                         relation.from + where_clause(both(is_dirty, table.selection.where)), ""));
}

}  // namespace martsync::sqlserver
