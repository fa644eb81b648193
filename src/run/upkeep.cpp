#include "run/upkeep.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "load/cleaning.h"
#include "load/references.h"
#include "load/table_plan.h"
#include "run/retry.h"
#include "run/selection.h"

namespace martsync {
namespace {

bool source_has(const Survey& survey, const TableName& table) {
  return std::ranges::any_of(survey.tables,
                             [&](const TableRequest& each) { return each.table.name == table; });
}

void rename_copy(Workbench& bench, const TableState& former, const TableRequest& request,
                 const Event& event) {
  // Where letter case does not count, the lock on the new name may be the one on the old.
  const Dialect& dialect = bench.context.dialect;
  const bool is_held =
      dialect.folded(former.target.text()) == dialect.folded(request.target.text());
  const std::unique_ptr<Session> owner =
      bench.context.warehouse.lock(is_held ? std::vector<TableName>{} : std::vector{former.target});
  TableState state = former;
  state.target = request.target;
  Transaction transaction(*owner);
  owner->execute(dialect.rename_table(former.target, request.target.name));
  if (former.definition.value().has_history && bench.stored.find(history_of(former.target))) {
    owner->execute(dialect.rename_table(history_of(former.target), request.history().name));
  }
  bench.store.forget(*owner, former.target);
  bench.store.save(*owner, {state});
  bench.store.log(*owner, bench.context.instant, {{request.name, event}});
  transaction.commit();
  bench.states.erase(former.target);
  bench.states.insert_or_assign(state.target, state);
  bench.stored.refresh();
}

void tend(Workbench& bench, const TableRequest& request, TableState state, bool gone,
          TableResult& result, bool pretend) {
  TableDefinition& definition = state.definition.value();
  std::vector<Cleaning> cleanings;
  for (const ColumnState& column : definition.columns) {
    if (std::optional<Cleaning> cleaning =
            cleaning_by_name(bench.context, request, definition, column)) {
      cleanings.push_back(std::move(*cleaning));
    }
  }
  const bool refuses = gone && request.settings.drift == Drift::Stop;
  std::vector<Event> drift;
  if (gone && !refuses) {
    drift.push_back({"drift", "the table is gone from the source; its copy stays as it is"});
  }
  // Its rows stay as they are, so they would stop its parents from deleting any of theirs.
  if (!definition.references.empty() && !refuses) {
    drift.push_back({"drift", "it is no longer synced, so its references are no longer kept"});
  }
  result.events = cleaning_events(cleanings);
  result.events.insert(result.events.end(), drift.begin(), drift.end());
  if (!pretend && !result.events.empty()) {
    const std::unique_ptr<Session> owner = bench.context.warehouse.lock({state.target});
    if (!cleanings.empty()) {
      clean(bench.context, request, state, cleanings);
    }
    if (!drift.empty()) {
      state.definition.value().gone |= gone;
      state.definition.value().references.clear();
      Transaction transaction(*owner);
      drop_references_around(bench.context, *owner, state.target);
      bench.store.save(*owner, {state});
      bench.store.log(*owner, bench.context.instant, state.name, drift);
      transaction.commit();
      bench.stored.refresh();
    }
    bench.states.at(state.target) = state;
  }
  if (refuses) {
    Error error("the table is gone from the source, and drift is stop",
                "Its copy stays. To take the change, set drift: apply for one run.");
    error.code = "drift";
    throw error;
  }
}

}  // namespace

std::vector<TableState> left_behind(const Survey& survey, const States& states) {
  std::set<TableName> targets;
  for (const TableRequest* table : survey.selected) {
    targets.insert(table->target);
  }
  std::vector<TableState> left;
  for (const auto& [target, state] : states) {
    if (state.source == survey.settings->name && state.definition && !targets.contains(target)) {
      left.push_back(state);
    }
  }
  return left;
}

std::map<TableName, Event> follow_renames(Workbench& bench, const Survey& survey, bool pretend) {
  States candidates;
  for (const TableState& state : left_behind(survey, bench.states)) {
    candidates.emplace(state.target, state);
  }
  std::map<TableName, Event> events;
  for (const TableRequest* request : survey.chosen) {
    const TableState* former = former_state(*request, candidates);
    if (former == nullptr || request->table.fault ||
        former->target.schema != request->target.schema ||
        request->target.name.size() > bench.context.warehouse.abilities().longest_name) {
      continue;
    }
    const TableName& old_name = former->definition.value().source_table;
    const bool by_source = old_name != request->table.name;
    const std::optional<StoredTable> copy = bench.stored.find(former->target);
    const std::optional<StoredTable> in_the_way = bench.stored.find(request->target);
    if (!copy || (in_the_way && in_the_way->name != copy->name) ||
        (by_source && (source_has(survey, old_name) || request->settings.drift == Drift::Stop))) {
      continue;
    }
    const Event event{"drift", fmt::format("its copy {} is renamed {}", former->target.text(),
                                           request->target.text())};
    if (!pretend) {
      rename_copy(bench, *former, *request, event);
    } else {
      // The plan must not tell of it as left behind, nor as in the way if only its case differs.
      TableDefinition& left = bench.states.at(former->target).definition.value();
      left.gone = true;
      left.references.clear();
      if (in_the_way) {
        bench.states.insert_or_assign(request->target, *former).first->second.target =
            request->target;
      }
    }
    events.emplace(request->target, event);
    candidates.erase(TableName(former->target));
  }
  return events;
}

std::vector<TableResult> tend_left_behind(Workbench& bench, const ProjectSettings& project,
                                          const Survey& survey, bool pretend) {
  std::vector<TableResult> results;
  for (const TableState& state : left_behind(survey, bench.states)) {
    const TableDefinition& definition = state.definition.value();
    const bool gone =
        !definition.gone && !definition.is_query && !source_has(survey, definition.source_table);
    TableResult result;
    result.name = state.name;
    result.target = state.target.text();
    result.table = state.target;
    result.source = state.source;
    result.method = "none";
    result.reason = "it is no longer synced";
    result.rows = state.rows;
    if (const std::optional<Error> failure = failure_of([&] {
          tend(bench, make_request(project, *survey.settings, state), state, gone, result, pretend);
        })) {
      if (failure->spreads) {
        throw Error(*failure);
      }
      result.error = failure->about(state.name);
    }
    if (result.error || !result.events.empty()) {
      results.push_back(std::move(result));
    }
  }
  return results;
}

}  // namespace martsync
