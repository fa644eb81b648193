#include "load/kept.h"

#include <fmt/format.h>

#include "data/digest.h"
#include "data/sql_text.h"
#include "load/distribution.h"
#include "load/lake.h"

namespace martsync {
namespace {

std::size_t most_kept(const TableLoad& load) {
  return static_cast<std::size_t>(load.plan.request.settings.keep);
}

bool keeps_one(const TableLoad& load) {
  return load.keeps_copy && load.plan.copy.exists && most_kept(load) > 0;
}

/// The statements that, after the live rows, put back the marked ones just as `earlier` has them.
std::vector<std::string> restore_marked(Staging& staging, const Target& copy,
                                        const Target& earlier) {
  const Dialect& dialect = staging.context().dialect;
  const Target whole = copy.altered().whole();
  const std::string names = join(qualified("", names_of(whole.columns())));
  const std::string is_marked = "t." + quote_name(deleted_at) + " is not null";
  const std::string rows =
      dialect.table(staging
                        .compute(fmt::format("select {} from {} t where {}", names,
                                             dialect.table(earlier.table), is_marked))
                        .table);
  const std::string table = dialect.table(copy.table);
  const std::string& shard = copy.distribution.column;
  const std::string same =
      both(shard.empty() ? "" : fmt::format("t.{0} = s.{0}", quote_name(shard)),
           whole.row_hash(dialect) + " = " + whole.row_hash(dialect, "s"));
  return {dialect.delete_from(copy.table, "",
                              is_marked + " and not " + RowMatch{rows + " s", same}.condition()),
          fmt::format("insert into {0} ({1}){2} select {1} from {3} s where not {4}", table, names,
                      dialect.insert_overriding(), rows,
                      RowMatch{table + " t", both(is_marked, same)}.condition())};
}

}  // namespace

void rotate_kept_copies(LoadContext& context, Session& session, const TableLoad& load,
                        TableState& state) {
  std::vector<KeptCopy>& kept = state.definition.value().kept;
  const TableName& table = load.plan.copy.table;
  const auto drop = [&](const KeptCopy& copy) {
    session.execute("drop table if exists " + context.dialect.table(copy.table));
  };
  if (load.restores_copy) {
    drop(kept.back());
    kept.pop_back();
  }
  if (keeps_one(load)) {
    constexpr std::size_t room_for_table = 32;
    const TableName name{
        state_schema,
        fmt::format("{}_{}_{}", shortened(table.schema + "_" + table.name, room_for_table),
                    to_name(context.instant), digest(table.text()).substr(0, 6))};
    create_distributed(session, context.dialect, name,
                       "select * from " + context.dialect.table(table),
                       load.plan.copy.distribution);
    const std::optional<Instant>& synced_at = load.plan.state.synced_at;
    kept.push_back({name, synced_at ? to_text(*synced_at) : ""});
  }
  for (; kept.size() > most_kept(load) && !load.restores_copy; kept.erase(kept.begin())) {
    drop(kept.front());
  }
}

void stage_rollback(LoadContext& context, TableLoad& load) {
  TablePlan& plan = load.plan;
  TableDefinition& definition = plan.definition();
  if (is_pushed(definition)) {
    throw Error("a push table is never reloaded, and is the only copy of its rows");
  }
  if (definition.kept.empty() || !context.stored.find(definition.kept.back().table)) {
    throw Error("no earlier copy is kept",
                "A reload (sync --full, or changes: reload) keeps one, unless keep is 0.");
  }
  const KeptCopy& kept = definition.kept.back();
  // Each column is restored as it is stored, retired ones too.
  Columns stored;
  for (const ColumnState& column : definition.columns) {
    stored.push_back(column.stored);
    stored.back().nullable = column.source.nullable;
  }
  const Deletes deletes = definition.soft_deletes ? Deletes::Soft : Deletes::Hard;
  const auto target = [&](const TableName& table, bool versioned) {
    return reshaped(
        context,
        {.table = table, .key = definition.key, .deletes = deletes, .versioned = versioned}, {},
        stored, definition.columns);
  };
  const Target earlier = target(kept.table, false);
  const Stage rows = load.staging.compute(
      fmt::format("select {} from {} t{}",
                  join(earlier.fields, ", ",
                       [](const Target::Field& field) {
                         return field.as_is + " as " + quote_name(field.staged.name);
                       }),
                  context.dialect.table(kept.table), where_clause(earlier.live_as_is())));
  const auto difference = [&](const Target& from) {
    return Differ(load.staging, from,
                  from.exists ? context.warehouse.count(from.table, from.live_as_is()) : 0)
        .of_all_rows(rows, !definition.rekeyed);
  };
  plan.copy = target(plan.request.target, false);
  load.changes = difference(plan.copy);
  if (!earlier.live_as_is().empty() && plan.copy.exists) {
    load.statements = restore_marked(load.staging, plan.copy, earlier);
  }
  if (definition.history_in_step) {
    plan.history = target(plan.request.history(), true);
    load.history_changes = difference(*plan.history);
  }
  if (plan.request.settings.lake && !open_lake(plan)) {
    write_to_lake(context, plan.copy, load.changes, definition);
  } else {
    plan.request.settings.lake.reset();
  }
  load.restores_copy = true;
  load.source_rows = rows.rows;
  if (!kept.synced_at.empty()) {
    load.shows_time = parse_instant(kept.synced_at);
  }
}

}  // namespace martsync
