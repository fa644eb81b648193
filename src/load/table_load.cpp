#include "load/table_load.h"

#include "load/lake.h"

namespace martsync {

TableState TableLoad::final_state(Instant instant) const {
  TableState state = plan.state;
  state.position = position;
  state.rows = changes.rows_after();
  state.source_rows = source_rows;
  state.synced_at = shows_time.value_or(instant);
  state.error.reset();
  TableDefinition& definition = state.definition.value();
  if (!changes.empty() || !history_changes.empty() || !plan.copy.exists || restores_copy ||
      definition.fingerprint != plan.fingerprint) {
    definition.changed_at = to_name(instant);
  }
  definition.fingerprint = plan.fingerprint;
  definition.rekeyed = false;
  definition.references = plan.references;
  definition.has_history |= plan.history.has_value();
  definition.history_in_step = plan.history.has_value();
  definition.lake_in_step = plan.request.settings.lake.has_value();
  return state;
}

bool open_lake(TablePlan& plan) {
  if (!plan.request.settings.lake) {
    return false;
  }
  TableDefinition& definition = plan.definition();
  const std::string folder = lake_folder(*plan.request.settings.lake, plan.request.target);
  if (definition.lakes.empty() || definition.lakes.back() != folder) {
    std::erase(definition.lakes, folder);
    definition.lakes.push_back(folder);
    definition.lake_in_step = false;
  }
  return !definition.lake_in_step || !plan.copy.exists;
}

}  // namespace martsync
