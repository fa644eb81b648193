#include "load/distribution.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "data/sql_text.h"

namespace martsync {
namespace {

std::string gather_hint(const TableName& table) {
  return fmt::format(
      "Drop the table to load it anew, or move it to one machine with select "
      "undistribute_table({}); martsync then does the rest.",
      quote_text(quote_if_needed(table.schema, false) + "." + quote_if_needed(table.name, true)));
}

bool lie_together(const JoinSide& a, const JoinSide& b) {
  return !a.distribution.group.empty() && a.distribution.group == b.distribution.group &&
         std::ranges::contains(std::views::zip(a.columns, b.columns),
                               std::tie(a.distribution.column, b.distribution.column));
}

}  // namespace

Distribution asked_distribution(const LoadContext& context, const TableName& table,
                                const Mention& setting, const Column* column,
                                const std::vector<std::string>& key) {
  if (!context.warehouse.abilities().distributes) {
    throw setting.error("distribute_by needs a Citus warehouse, and this is none",
                        "Remove it, or use a PostgreSQL database that has the extension citus.");
  }
  if (setting.text == to_all) {
    return {.way = Distribution::Way::Replicated, .beside = table};
  }
  if (column == nullptr || !std::ranges::contains(key, column->name)) {
    throw setting.error(
        key.empty() ? "it has no key, so it cannot be distributed by " + setting.text
                    : fmt::format("it cannot be distributed by {}, which is not in its key ({})",
                                  setting.text, join(key)),
        "A row must stay on one machine for good. Add that column with key, or name another.");
  }
  if (const std::string type = context.dialect.type(*column); !context.dialect.shards_by(type)) {
    throw setting.error(
        fmt::format("it cannot be distributed by {}, which is {}", column->name, type),
        "Name an integer, a decimal of stated size, a text, a UUID or a date.");
  }
  return {Distribution::Way::Sharded, column->name, table};
}

void check_distribution(const TableName& table, const Distribution& stored,
                        const Distribution& asked) {
  if (!stored.is_local() && (stored.way != asked.way || stored.column != asked.column)) {
    throw Error(fmt::format("{} is {}, and the project wants it {}", table.text(), describe(stored),
                            describe(asked)),
                fmt::format("Nothing was changed. To keep it so, set distribute_by: {}. {}",
                            stored.column.empty() ? to_all : stored.column, gather_hint(table)));
  }
}

Error shard_column_error(const TableName& table, const std::string& column,
                         const std::string& change) {
  return Error(fmt::format("column {} {}, but {} is sharded by it", column, change, table.text()),
               "Nothing was changed. " + gather_hint(table));
}

std::string describe(const Distribution& distribution) {
  if (distribution.way == Distribution::Way::Sharded) {
    return "sharded by " + distribution.column;
  }
  return distribution.is_local() ? "on one machine" : "on all machines";
}

Distribution distribution_of(const LoadContext& context, const TableName& table) {
  return context.stored.find(table).value_or(StoredTable{}).distribution;
}

void create_target(Session& session, const Dialect& dialect, const Target& target) {
  session.execute(
      fmt::format("create table {} ({})", dialect.table(target.table), target.definition(dialect)));
  session.distribute(target.table, target.distribution);
}

std::int64_t create_distributed(Session& session, const Dialect& dialect, const TableName& name,
                                const std::string& select, const Distribution& distribution) {
  if (distribution.is_local()) {
    return session.execute(dialect.create_as(name, select, false));
  }
  session.execute(dialect.create_as(name, select, false) + " with no data");
  session.distribute(name, distribution);
  return session.execute(fmt::format("insert into {} {}", dialect.table(name), select));
}

std::string searchable(const Dialect& dialect, const std::string& relation, const JoinSide& inner,
                       const JoinSide& outer) {
  const Distribution::Way way = inner.distribution.way;
  const bool at_hand = outer.distribution.is_local()
                           ? way == Distribution::Way::Local
                           : way == Distribution::Way::Replicated || lie_together(inner, outer);
  return at_hand ? relation : dialect.fetched(relation, join(qualified("", inner.columns)));
}

}  // namespace martsync
