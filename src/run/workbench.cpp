#include "run/workbench.h"

#include "data/failpoint.h"
#include "load/cleaning.h"
#include "load/lake.h"
#include "run/shared_warehouse.h"

namespace martsync {
namespace {

/// Validity must never run backwards, whatever this machine's clock does.
Instant next_instant(const States& states) {
  Instant instant = now();
  for (const auto& [target, state] : states) {
    instant = std::max(instant, state.synced_at.value_or(Instant()) + std::chrono::microseconds(1));
  }
  return instant;
}

}  // namespace

Workbench::Workbench(const ProjectSettings& project, Warehouse& warehouse,
                     const std::optional<std::vector<TableName>>& locked, std::size_t threads,
                     Control& control)
    : owner(locked ? warehouse.lock(*locked) : nullptr),
      shared(control.shared),
      store(warehouse, &control.run_id),
      states(store.read()),
      stored(warehouse),
      workers(threads),
      masker(project.mask_key, control.cancellation),
      context{warehouse,
              warehouse.dialect(),
              store,
              stored,
              workers,
              masker,
              control.cancellation,
              next_instant(states)} {
  if (!locked) {
    return;
  }
  store.create();
  failpoint("after_lock");
  for (const TableName& target : *locked) {
    if (const auto found = states.find(target); found != states.end() && found->second.definition) {
      settle_lake(*found->second.definition);
    }
  }
}

void Workbench::grant(const ProjectSettings& project) {
  for (const auto& [schema, readers] : project.grants) {
    try {
      context.warehouse.grant(schema, readers);
    } catch (const Error& error) {
      throw error.about("the grants on " + schema);
    }
  }
}

void Workbench::erase_old_values(const std::vector<TableName>& targets) {
  std::vector<TableState> erased;
  for (const TableName& target : targets) {
    if (const auto found = states.find(target);
        found != states.end() && found->second.definition && found->second.definition->must_erase) {
      erased.push_back(found->second);
    }
  }
  if (erased.empty()) {
    return;
  }
  stored.refresh();
  std::vector<TableName> tables{{state_schema, "tables"}, {state_schema, "events"}};
  for (TableState& state : erased) {
    for (const StoredTable& table : tables_of(context, state)) {
      tables.push_back(table.name);
    }
    state.definition.value().must_erase = false;
  }
  bool done = false;
  const auto erase = [&] { done = context.warehouse.erase_old_values(tables); };
  shared != nullptr ? shared->alone(erase) : erase();
  if (!done) {
    return;
  }
  for (const TableState& state : erased) {
    states.at(state.target) = state;
  }
  const Lease<Session> session = context.warehouse.session();
  Transaction transaction(*session);
  store.save(*session, erased);
  transaction.commit();
}

}  // namespace martsync
