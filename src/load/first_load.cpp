#include "load/first_load.h"

#include <fmt/format.h>

#include "data/failpoint.h"
#include "data/lanes.h"
#include "data/sql_text.h"
#include "load/apply.h"
#include "load/distribution.h"
#include "load/indexes.h"
#include "load/lake.h"

namespace martsync {
namespace {

/// Builds the history around the loaded rows, and adds the statements that make their key and
/// indexes to `indexing`. Returns the state to save.
TableState furnish(LoadContext& context, Session& session, TableLoad& load,
                   std::vector<std::string>& indexing) {
  const TablePlan& plan = load.plan;
  const TableName& table = plan.copy.table;
  if (!plan.copy.marker().empty()) {
    session.execute(context.dialect.add_column(table, plan.copy.marker(),
                                               context.dialect.type({"", {Kind::TimestampTz}})));
  }
  indexing.append_range(Indexes(context, plan, plan.copy).statements(table));
  if (plan.history) {
    ChangeSet versions = load.changes;
    versions.upserts = table;
    create_target(session, context.dialect, *plan.history);
    Applier(session, context.dialect, *plan.history, versions, context.instant).apply();
    indexing.append_range(Indexes(context, plan, *plan.history).statements(plan.history->table));
  }
  TableState state = load.final_state(context.instant);
  // They are checked, and recorded, once the tables that they refer to are there too.
  state.definition.value().references.clear();
  return state;
}

/// In one round trip, except where each statement must be passed on to other machines alone.
void execute_all(const LoadContext& context, Session& session,
                 const std::vector<std::string>& statements) {
  if (context.warehouse.abilities().distributes) {
    for (const std::string& statement : statements) {
      session.execute(statement);
    }
  } else if (!statements.empty()) {
    session.execute(join(statements, "; "));
  }
}

void commit(LoadContext& context, Session& session, Transaction& transaction,
            const std::vector<TableLoad*>& loads, const std::vector<TableState>& states) {
  context.store.save(session, states);
  std::vector<StateStore::Entry> entries;
  for (const TableLoad* load : loads) {
    for (const Event& event : load->plan.events) {
      entries.push_back({load->plan.request.name, event});
    }
  }
  context.store.log(session, context.instant, entries);
  failpoint("before_commit");
  context.cancellation.check();
  transaction.commit();
  failpoint("after_commit");
  for (std::size_t index = 0; index < loads.size(); ++index) {
    loads[index]->published = true;
    loads[index]->plan.state = states[index];
  }
}

}  // namespace

bool loads_directly(const TablePlan& plan) {
  const TableSettings& settings = plan.request.settings;
  return !plan.copy.exists && !(plan.history && plan.history->exists) && !plan.alters() &&
         settings.before.empty() && settings.after.empty();
}

void first_load(LoadContext& context, TableLoad& load, const Scan& rows) {
  TablePlan& plan = load.plan;
  const Stage stage = load.staging.load_whole(rows, plan.request.table.estimated_rows);
  Differ differ(load.staging, plan.copy, 0);
  if (!plan.shape.key.empty() && !plan.shape.key_enforced) {
    differ.check_unique(stage);
  }
  load.changes = differ.of_new_rows(stage);
  load.source_rows = stage.rows;
  if (open_lake(plan)) {
    write_to_lake(context, plan.copy, load.changes, plan.definition());
  }
  failpoint("after_stage");

  const Lease<Session> session = context.warehouse.session();
  failpoint("before_publish");
  Transaction transaction(*session);
  session->move(stage.table, plan.copy.table);
  failpoint("mid_apply");
  std::vector<std::string> indexing;
  const TableState state = furnish(context, *session, load, indexing);
  execute_all(context, *session, indexing);
  session->analyze(plan.copy.table);
  commit(context, *session, transaction, {&load}, {state});
  settle_lake(plan.definition());
}

void first_load_together(LoadContext& context, const std::vector<TableLoad*>& loads,
                         const std::function<Scan(std::size_t)>& rows_of) {
  Workers this_thread(1);
  std::vector<TableState> states;
  const Lease<Session> session = context.warehouse.session();
  std::vector<Scan> scans;
  std::vector<std::string> creating;
  std::vector<std::string> indexing;
  for (const TableLoad* load : loads) {
    const Scan& scan = scans.emplace_back(rows_of(scans.size()));
    creating.push_back(
        create_table_sql(context.dialect, "create table", load->plan.copy.table, scan.columns));
  }
  Transaction transaction(*session);
  execute_all(context, *session, creating);
  for (TableLoad* load : loads) {
    const Stopwatch stopwatch;
    const TableName& table = load->plan.copy.table;
    const Scan scan = std::move(scans[states.size()]);
    std::int64_t stored = 0;
    load->source_rows = read_in_lanes(
        scan, this_thread, [&](Rows& rows) { stored = session->load(table, scan, rows); });
    account("stored", load->source_rows, stored);
    load->changes = Differ(load->staging, load->plan.copy, 0).of_new_rows({table, stored});
    failpoint("after_stage");
    failpoint("mid_apply");
    states.push_back(furnish(context, *session, *load, indexing));
    load->seconds += stopwatch.seconds();
  }
  execute_all(context, *session, indexing);
  failpoint("before_publish");
  commit(context, *session, transaction, loads, states);
}

}  // namespace martsync
