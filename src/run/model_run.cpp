#include "run/model_run.h"

#include "model/privacy.h"
#include "model/trial.h"
#include "run/retry.h"

namespace martsync {
namespace {

/// Models need no lock but the one that each of their transactions takes.
const std::vector<TableName> no_tables;

TableResult result_for(const Model& model, const Outcome& outcome) {
  TableResult result;
  result.name = result.target = model.name();
  result.table = model.target();
  result.method = outcome.method.empty() ? "skipped" : outcome.method;
  result.reason = outcome.method.empty() ? "nothing that it reads has changed" : outcome.reason;
  result.events = outcome.events;
  result.inserted = outcome.inserted;
  result.updated = outcome.updated;
  result.deleted = outcome.deleted;
  result.rows = outcome.rows;
  result.seconds = outcome.seconds;
  result.changed = outcome.changed;
  return result;
}

/// Also for models that the project has dropped, or that this run is not for.
void apply_masks(Run& run, Workbench& bench, std::vector<TableResult>& results) {
  std::vector<TableName> masked;
  for (auto& [target, state] : bench.states) {
    if (!is_model(state) || !state.definition) {
      continue;
    }
    masked.push_back(target);
    if (!owes_masks(state, bench.states)) {
      continue;
    }
    TableResult& result = results.emplace_back();
    result.name = result.target = state.name;
    result.table = target;
    result.method = "none";
    result.reason = "what it holds comes from a column with a new mask";
    result.rows = state.rows;
    const std::optional<Error> failure = failure_of([&, &owing = state] {
      const std::unique_ptr<Session> lock = bench.context.warehouse.lock({owing.target});
      result.events = apply_owed_masks(bench.context, owing, bench.states);
    });
    if (const Model* model = run.models().graph().find(target); failure && model != nullptr) {
      run.models().refuse(*model, *failure);
    } else if (failure) {
      result.error = failure->about(result.name);
    }
  }
  bench.erase_old_values(masked);
}

void hold_back_failed(Run& run, const Report<TableResult>& report, const States& states) {
  for (const TableResult& result : report.tables) {
    if (result.error) {
      run.models().hold_back(result.table);
    }
  }
  for (const Survey& survey : run.surveys()) {
    for (const auto& [target, state] : states) {
      if (survey.failure && state.source == survey.settings->name) {
        run.models().hold_back(target);
      }
    }
  }
}

std::string how_kept_up(const Model& model, const Dialect& dialect, const ModelRecord& record) {
  if (model.queries.front().outline->group.empty()) {
    return "only the rows that changes lead to are worked out again";
  }
  std::string why = Totals::why_not(model.queries.front(), dialect);
  if (why.empty() && !record.kind.empty() && record.total_types.empty()) {
    why = "sums of floating-point numbers depend on their order";
  }
  return why.empty() ? "its sums and counts are kept by the changes' shares in them"
                     : "only the groups that changes lead to are worked out again, whole: " + why;
}

}  // namespace

void sync_models(Run& run, Report<TableResult>& report) {
  const ProjectSettings& project = run.project();
  const bool no_source_answered = !run.surveys().empty() && !run.has_warehouse();
  if ((project.models.empty() && project.tables.empty()) || no_source_answered ||
      run.control().cancellation.requested()) {
    return;
  }
  std::vector<TableResult> masked;
  const std::optional<Error> failure = failure_of([&] {
    if (project.models.empty() &&
        std::ranges::none_of(StateStore(run.warehouse()).read(),
                             [](const auto& entry) { return is_model(entry.second); })) {
      return;
    }
    Workbench bench(project, run.warehouse(), no_tables, Workers::usual_count(), run.control());
    hold_back_failed(run, report, bench.states);
    apply_masks(run, bench, masked);
    catch_up_models(project, run.models(), bench);
  });
  if (failure) {
    report.errors.push_back(failure->about("models"));
  }
  if (!run.has_warehouse()) {
    return;
  }
  for (TableResult& result : model_results(run.models(), run.warehouse())) {
    if (const auto mask = std::ranges::find(masked, result.table, &TableResult::table);
        mask != masked.end()) {
      result.events.insert(result.events.begin(), mask->events.begin(), mask->events.end());
      masked.erase(mask);
    }
    report.tables.push_back(std::move(result));
  }
  std::ranges::move(masked, std::back_inserter(report.tables));
}

void catch_up_models(const ProjectSettings& project, Models& models, Workbench& bench) {
  bench.context.downstream = &models;
  if (models.catch_up(bench.context, *bench.owner, bench.states)) {
    bench.grant(project);
  }
}

std::vector<TableResult> model_results(Models& models, const Warehouse& warehouse) {
  std::vector<TableResult> results;
  for (const auto& [model, outcome, error] : models.take_results()) {
    TableResult& result = results.emplace_back(result_for(*model, outcome));
    result.sql_name = warehouse.name_for_people(model->target());
    if (error) {
      result.error = error->about(model->name());
    }
  }
  return results;
}

void preview_models(Run& run, const SyncOptions& options, Report<TablePreview>& report) {
  Models& models = run.models();
  if (models.graph().models().empty()) {
    return;
  }
  Workbench bench(run.project(), run.warehouse(), std::nullopt, 1, run.control());
  Inputs inputs(bench.stored, bench.states);
  for (const Survey& survey : run.surveys()) {
    std::ranges::transform(survey.selected, std::back_inserter(inputs.coming),
                           &TableRequest::target);
  }
  std::ranges::transform(models.graph().models(), std::back_inserter(inputs.coming),
                         &Model::target);
  const Lease<Session> session = run.warehouse().session();
  Ways ways;
  for (const Model& model : models.graph().models()) {
    if (!models.is_chosen(model)) {
      continue;
    }
    const ModelSettings& settings = *model.settings;
    const auto state = bench.states.find(model.target());
    const ModelRecord record =
        state == bench.states.end() ? ModelRecord{} : ModelRecord::of(state->second);
    TablePreview& preview = report.tables.emplace_back();
    preview.name = preview.target = model.name();
    std::ranges::transform(settings.table.key, std::back_inserter(preview.key), &Mention::text);
    if (settings.kind == ModelKind::View) {
      preview.method = "view";
      preview.reason = "it reads its inputs when it is read";
    } else if (settings.kind == ModelKind::Calendar) {
      preview.method = "calendar";
      preview.reason = "it is written when its days change";
      preview.key = {settings.surrogate_key};
    } else if (const std::string why = ways.why_recomputed(model, inputs, *session); !why.empty()) {
      preview.method = "recompute";
      preview.reason =
          why + ", so " +
          (ways.why_unsteady(model, inputs, *session).empty() ? "after a change" : "in every run") +
          " all its rows are worked out, and the difference is written";
    } else {
      preview.method = "incremental";
      preview.reason = how_kept_up(model, bench.context.dialect, record);
      preview.key = model.queries.front().outline->key;
    }
    if (const std::string why = options.full
                                    ? "--full asks for it"
                                    : models.why_behind(model, bench.context, bench.states);
        !why.empty()) {
      preview.notes.push_back("this run builds it whole: " + why);
    }
    for (const std::vector<Mention>* hooks : {&settings.table.before, &settings.table.after}) {
      std::ranges::transform(*hooks, std::back_inserter(preview.sql), &Mention::text);
    }
  }
}

void verify_models(Run& run, Report<TableVerdict>& report) {
  Models& models = run.models();
  if (models.graph().models().empty() || run.control().cancellation.requested()) {
    return;
  }
  Workbench bench(run.project(), run.warehouse(), no_tables, 1, run.control());
  bench.context.downstream = &models;
  for (const Model& model : models.graph().models()) {
    std::optional<Outcome> outcome;
    const std::optional<Error> failure = failure_of([&] {
      if (models.is_chosen(model)) {
        outcome = models.rehearse(bench.context, *bench.owner, bench.states, model);
      }
    });
    if (failure) {
      report.tables.push_back({{model.name(), model.name(), failure->about(model.name())}});
    } else if (outcome) {
      report.tables.push_back(verdict_on_model(result_for(model, *outcome)));
    }
  }
}

TableVerdict verdict_on_model(const TableResult& rebuilt) {
  return {{rebuilt.name, rebuilt.target},
          rebuilt.rows,
          rebuilt.rows - rebuilt.inserted + rebuilt.deleted,
          rebuilt.inserted,
          rebuilt.deleted,
          rebuilt.updated,
          {},
          !rebuilt.changed};
}

Report<TestResult> test(const ProjectSettings& project, const std::vector<std::string>& names,
                        Control& control) {
  const Stopwatch stopwatch;
  const Graph graph(project, control.cancellation);
  const Choice choice(project, graph, names);
  choice.check_all_found({});
  Report<TestResult> report;
  if (std::ranges::all_of(choice.models(),
                          [](const Model* model) { return model->settings->tests.empty(); })) {
    return report;
  }
  const auto warehouse = connect_warehouse(project, WarehouseOptions::Access::Write, control);
  const std::unique_ptr<Session> staging_is_there = warehouse->lock(no_tables);
  Workbench bench(project, *warehouse, std::nullopt, 1, control);
  for (const Model* model : choice.models()) {
    for (const ModelTest& each : model->settings->tests) {
      TestResult& result = report.tables.emplace_back(TestResult{
          {model->name(), model->name()}, each.name.text, each.name.place, 0, each.steps.size()});
      const std::optional<Error> failure = failure_of([&] {
        TestDifference difference = run_test(bench.context, project, graph, *model, each);
        result.failed_step = difference.step;
        result.columns = std::move(difference.columns);
        result.missing = std::move(difference.missing);
        result.unexpected = std::move(difference.unexpected);
      });
      if (failure) {
        result.error = failure->about(model->name() + ": " + each.name.text);
      }
      control.cancellation.check();
    }
  }
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace martsync
