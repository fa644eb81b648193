#include "connectors/postgres/citus.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "data/sql_text.h"
#include "data/tuning.h"

namespace martsync::postgres {
namespace {

constexpr const char* distributions_query = R"(
select nspname, relname, colocationid,
  case when partmethod <> 'n' then column_to_column_name(logicalrelid, partkey) end
from pg_dist_partition join pg_class c on c.oid = logicalrelid
join pg_namespace n on n.oid = relnamespace where partmethod <> 'n' or repmodel = 't')";

}  // namespace

std::string describe_citus(Connection& connection) {
  const TextTable version =
      connection.fetch("select extversion from pg_extension where extname = 'citus'");
  if (version.empty()) {
    return "";
  }
  const std::string workers =
      connection.fetch("select count(*) from citus_get_active_worker_nodes()")[0][0].value_or("");
  return fmt::format("Citus {} with {} worker{}", version[0][0].value_or(""), workers,
                     workers == "1" ? "" : "s");
}

void share_settings(Connection& connection) {
  // For each SET, Citus sends the workers the whole text that it stands in. So nothing else may
  // stand beside these, and no later SET may be sent.
  connection.execute("set local citus.propagate_set_commands = 'local'");
  connection.execute(
      fmt::format("{}; set local lock_timeout = '{}s'; set local default_statistics_target = 5",
                  join(pinned_settings, "; ",
                       [](const char* each) { return std::string("set local ") + each; }),
                  lock_wait().count()));
  connection.execute("set local citus.propagate_set_commands = 'none'");
}

void add_distributions(Session& session, std::vector<StoredTable>& tables) {
  std::map<TableName, Distribution> found;
  for (const TextRow& row : session.fetch(distributions_query)) {
    const TableName name{row[0].value_or(""), row[1].value_or("")};
    found[name] = {row[3] ? Distribution::Way::Sharded : Distribution::Way::Replicated,
                   row[3].value_or(""), name, row[2].value_or("")};
  }
  for (StoredTable& table : tables) {
    if (const auto distribution = found.find(table.name); distribution != found.end()) {
      table.distribution = distribution->second;
    }
  }
}

bool CitusDialect::shards_by(const std::string& type) const {
  constexpr std::array<std::string_view, 11> starts{
      "smallint",   "integer", "bigint", "numeric(",  "text", "character varying",
      "character(", "uuid",    "bytea",  "timestamp", "date"};
  return !type.ends_with("]") && !type.ends_with("range") &&
         std::ranges::any_of(starts,
                             [&](std::string_view start) { return type.starts_with(start); });
}

std::string CitusDialect::fetched(const std::string& relation, const std::string& columns) const {
  // Citus runs a subquery with OFFSET apart, and sends its result to wherever that is needed.
  return fmt::format("(select {} from {} offset 0)", columns, relation);
}

std::string CitusDialect::row_hash_on_shards(const Expressions& row) const {
  return fmt::format("{}.martsync_row_hash(row({}))", quote_name(staging_), join(row));
}

void CitusDialect::create_row_hash(Warehouse& warehouse) const {
  const std::string missing =
      "select where not exists (select from pg_proc where proname = 'martsync_row_hash' and "
      "pronamespace = " +
      literal(quote_name(staging_)) + "::regnamespace)";
  if (warehouse.session()->fetch(missing).empty()) {
    return;
  }
  // Citus lets only immutable functions pick the rows to change. This one is, with our settings.
  warehouse.set_up([&](Session& session) {
    if (!session.fetch(missing).empty()) {
      session.execute(
          fmt::format("create function {}.martsync_row_hash(record) returns bytea language plpgsql "
                      "immutable as "
                      "'begin return sha256(textsend($1::text)); end'",
                      quote_name(staging_)));
    }
  });
}

}  // namespace martsync::postgres
