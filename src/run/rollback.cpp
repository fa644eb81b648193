#include <algorithm>

#include "data/instant.h"
#include "data/names.h"
#include "load/distribution.h"
#include "load/kept.h"
#include "load/publish.h"
#include "model/record.h"
#include "run/commands.h"
#include "run/retry.h"
#include "run/run.h"
#include "run/selection.h"
#include "run/workbench.h"

namespace martsync {
namespace {

TableRequest find_copy(const ProjectSettings& project, const States& states,
                       const std::string& name) {
  std::vector<std::string> known;
  for (const ModelSettings& model : project.models) {
    if (const auto state = states.find(model.target);
        model.name.text == name && state != states.end() && state->second.definition) {
      return {name, "", model.target, model.table};
    }
  }
  for (const auto& [target, state] : states) {
    const auto source = std::ranges::find(project.sources, state.source, &SourceSettings::name);
    if (!state.definition || source == project.sources.end()) {
      continue;
    }
    TableRequest request = make_request(project, *source, state);
    if (request.target == target && !is_glob(name) &&
        (covers(name, request, false) || name == target.text())) {
      return request;
    }
    known.push_back(state.name);
  }
  throw Error::usage("the warehouse has no copy of " + name, did_you_mean(name, known));
}

}  // namespace

Report<TableResult> rollback(const ProjectSettings& project, const std::string& name,
                             Control& control) {
  const Stopwatch stopwatch;
  const std::shared_ptr<Warehouse> warehouse =
      connect_warehouse(project, WarehouseOptions::Access::Write, control);
  TableRequest request = find_copy(project, StateStore(*warehouse).read(), name);
  request.settings.before.clear();
  request.settings.after.clear();
  Workbench bench(project, *warehouse, {{request.target}}, Workers::usual_count(), control);

  const TableState& state = bench.states.at(request.target);
  TablePlan planned{.request = request, .shape = {}, .before = state, .state = state};
  planned.copy.distribution = distribution_of(bench.context, request.target);
  planned.fingerprint = planned.definition().fingerprint;
  planned.references = planned.definition().references;
  planned.events = {{"rollback", "the table is as it was before its last reload"}};
  TableLoad load(bench.context, std::move(planned));
  if (is_model(state)) {
    ModelRecord record = ModelRecord::of(state);
    record.fingerprint.clear();
    load.position = record.text();
  }
  std::optional<Error> failure = failure_of([&] {
    stage_rollback(bench.context, load);
    publish(bench.context, *bench.owner, {&load}, bench.states, true);
  });
  failure = failure ? failure : load.error;

  TableResult result;
  result.name = request.name;
  result.target = request.target.text();
  result.method = "rollback";
  result.reason = "the newest kept copy is put back, and the next sync brings it up to date";
  result.seconds = stopwatch.seconds();
  if (failure) {
    result.error = failure->about(request.name);
  } else {
    result.inserted = load.changes.inserted;
    result.updated = load.changes.updated;
    result.deleted = load.changes.deleted;
    result.rows = load.changes.rows_after();
    result.changed = true;
  }
  return {{result}, {}, result.seconds};
}

}  // namespace martsync
