#include "run/status.h"

#include <algorithm>
#include <set>

#include "data/figures.h"
#include "data/instant.h"
#include "data/names.h"
#include "run/commands.h"
#include "run/feeds.h"
#include "run/model_status.h"
#include "run/run.h"
#include "run/selection.h"
#include "state/store.h"

namespace martsync {
namespace {

bool is_still_synced(const ProjectSettings& project, const TableState& state) {
  if (state.definition && state.definition->gone) {
    return false;
  }
  if (project.sources.empty()) {
    return true;  // Only the warehouse was named, so nothing says otherwise.
  }
  if (is_model(state)) {
    return std::ranges::contains(project.models, state.target, &ModelSettings::target);
  }
  const auto source = std::ranges::find(project.sources, state.source, &SourceSettings::name);
  if (source == project.sources.end() || !state.definition) {
    return source != project.sources.end();
  }
  const TableRequest request = make_request(project, *source, state);
  return request.target == state.target && is_selected(project, *source, request);
}

TableStatus status_of(const ProjectSettings& project, const TableState& state) {
  TableStatus status{{state.name, state.target.text()}, state.error ? "failed" : "ok"};
  status.source = state.source;
  status.synced_at = state.synced_at;
  if (is_still_synced(project, state)) {
    const TableSettings settings = settings_of(project, state);
    status.freshness = settings.freshness;
    status.owners = settings.owners;
  } else {
    status.state = "no longer synced";
  }
  if (state.synced_at) {
    status.rows = state.rows;
    status.last_success = to_iso(*state.synced_at);
  }
  status.last_error = state.error;
  return status;
}

}  // namespace

TableSettings settings_of(const ProjectSettings& project, const TableState& state) {
  if (is_model(state)) {
    const auto model = std::ranges::find(project.models, state.target, &ModelSettings::target);
    return model == project.models.end() ? TableSettings{} : model->table;
  }
  const auto source = std::ranges::find(project.sources, state.source, &SourceSettings::name);
  if (state.definition && source != project.sources.end()) {
    return make_request(project, *source, state).settings;
  }
  return project.settings_for({state.name});
}

void age(std::vector<TableStatus>& tables, Instant at) {
  for (TableStatus& table : tables) {
    if (table.synced_at) {
      table.lag_seconds =
          std::max(0.0, std::chrono::duration<double>(at - *table.synced_at).count());
    }
    if (table.state == "ok" && table.stale_at().value_or(at) < at) {
      table.state = "stale";
    }
  }
}

std::vector<TableStatus> table_statuses(const ProjectSettings& project, const States& states,
                                        Instant at) {
  std::vector<TableStatus> tables;
  std::set<std::string> known;
  for (const auto& [target, state] : states) {
    tables.push_back(status_of(project, state));
    known.insert(state.name);
    if (state.definition) {
      known.insert(state.source + "." + state.definition->source_table.text());
    }
  }
  for (const TableEntry& entry : project.tables) {
    const std::string& name = entry.pattern.text;
    if (!is_glob(name) && known.insert(name).second) {
      const std::optional<TableName> as = project.settings_for({name}).as;
      tables.push_back({{name, as ? as->text() : name}, "never synced"});
    }
  }
  judge_models(project, states, tables);
  age(tables, at);
  std::ranges::stable_sort(tables, {}, &TableStatus::name);
  return tables;
}

Report<TableStatus> status(const ProjectSettings& project, Control& control) {
  const Stopwatch stopwatch;
  Report<TableStatus> report;
  const States states =
      StateStore(*connect_warehouse(project, WarehouseOptions::Access::Inspect, control)).read();
  report.tables = table_statuses(project, states, now());
  const std::map<std::string, std::int64_t> held = log_held(project, states, control);
  for (const auto& [target, state] : states) {
    if (held.contains(state.source) && Feeds::method_of(state.position)) {
      std::ranges::find(report.tables, target.text(), &TableStatus::target)->log_bytes =
          held.at(state.source);
    }
  }
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace martsync
