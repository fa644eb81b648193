#include "run/push_run.h"

#include <fmt/format.h>

#include "connectors/landing.h"
#include "data/failpoint.h"
#include "data/instant.h"
#include "data/names.h"
#include "data/sql_text.h"
#include "load/lake.h"
#include "load/publish.h"
#include "load/references.h"
#include "push/direct_writes.h"
#include "push/only_copy.h"
#include "push/push_source.h"
#include "push/push_table.h"
#include "run/commands.h"
#include "run/job.h"
#include "run/retry.h"
#include "run/selection.h"
#include "run/source_sync.h"
#include "run/upkeep.h"

namespace martsync {
namespace {

/// A column in the project file is no surprise, so none is held back.
TablePlan plan_push(Workbench& bench, const TableRequest& request, bool writes) {
  TablePlan plan =
      plan_and_clean(bench, request, {.states = bench.states, .accept_columns = true}, writes);
  plan.references = plan_references(plan, bench.states);
  return plan;
}

bool has_its_shape(const TablePlan& plan) {
  const TableDefinition& definition = plan.definition();
  const auto& lake = plan.request.settings.lake;
  return plan.before && plan.copy.exists && !plan.alters() &&
         definition.fingerprint == plan.fingerprint &&
         (!plan.history || (plan.history->exists && definition.history_in_step)) &&
         definition.lake_in_step == lake.has_value() &&
         (!lake || definition.lakes.back() == lake_folder(*lake, plan.copy.table));
}

class PushRun {
 public:
  PushRun(Run& run, Workbench& bench) : run_(run), bench_(bench), context_(bench.context) {}

  void sync(Job& job, const std::optional<Pushed>& pushed) {
    start(job);
    if (!pushed || !has_its_shape(job.load->plan)) {
      take_stock(*job.load);
      commit(*job.load);
      if (!pushed) {
        return;
      }
      const TablePlan& shaped = job.load->plan;
      job.events = shaped.logged_events;
      job.events.insert(job.events.end(), shaped.events.begin(), shaped.events.end());
      context_.instant = std::max(context_.instant + std::chrono::microseconds(1), now());
      start(job);
    }
    TableLoad& load = *job.load;
    PushTable(context_, load.plan).keep_tombstones(*bench_.owner);
    stage_push(context_, load, *pushed);
    failpoint("after_stage");
    if (load.plan.request.settings.lake) {
      open_lake(load.plan);
      write_to_lake(context_, load.plan.copy, load.changes, load.plan.definition());
    }
    commit(load);
  }

 private:
  void start(Job& job) {
    TablePlan plan = plan_push(bench_, job.request, false);
    if (!has_its_shape(plan) || !plan.cleanings.empty()) {
      prepare_for_change(context_, *bench_.owner, plan, bench_.states);
      plan = plan_push(bench_, job.request, true);
    }
    job.load = std::make_unique<TableLoad>(context_, std::move(plan));
    job.load->position = job.load->plan.state.position;
    job.load->source_rows = job.load->plan.state.source_rows;
  }

  /// No row changes. A history or a lake that starts gets those that are there.
  void take_stock(TableLoad& load) {
    TablePlan& plan = load.plan;
    const Target& copy = plan.copy;
    context_.warehouse.create_schemas({copy.table.schema}, false);
    const std::int64_t rows =
        copy.exists ? context_.warehouse.count(copy.table, copy.live_as_is()) : 0;
    Differ differ(load.staging, copy, rows);
    load.history_changes = load.changes = differ.nothing();
    const bool unseen = plan.before && rows != plan.before->rows;
    if (unseen) {
      ++load.source_rows;
      plan.events.push_back(
          {"heal", fmt::format("it has {} rows, where the writes that martsync saw left {}",
                               with_commas(rows), with_commas(plan.before->rows))});
    }
    const bool lake_starts = open_lake(plan);
    if (has_new_key(plan)) {
      load.statements = {"drop table if exists " +
                         context_.dialect.table(tombstones_of(copy.table))};
    }
    if (has_its_shape(plan) && !unseen && !lake_starts) {
      return;
    }
    const auto rows_as = [&](const Target& as) {
      return copy.exists ? differ.rows_after(load.changes, as)
                         : load.staging.load({as.columns(), {}});
    };
    const Stage all = rows_as(copy);
    differ.check_unique(all);
    if (context_.warehouse.count(all.table,
                                 join(qualified("t", copy.key), " is null or ") + " is null") > 0) {
      throw Error(
          "some of its rows would have NULL in the key (" + join(copy.key) + ")",
          "Nothing was changed. Push those values first, under the key and the types that it had.");
    }
    if (const std::optional<Target>& history = plan.history) {
      load.needs_all_rows = true;
      load.history_changes =
          Differ(
              load.staging, *history,
              history->exists ? context_.warehouse.count(history->table, history->live_as_is()) : 0)
              .of_all_rows(rows_as(*history), true);
    }
    if (lake_starts) {
      write_to_lake(context_, copy, Differ(load.staging, copy, 0).of_new_rows(all),
                    plan.definition());
    }
  }

  void commit(TableLoad& load) {
    const bool reshapes = !has_its_shape(load.plan);
    publish(context_, *bench_.owner, {&load}, bench_.states, true);
    if (load.error) {
      throw Error(*load.error);
    }
    if (reshapes) {
      bench_.stored.refresh();
    }
    // Still under the lock, so that no write gets past a new mask.
    const TablePlan plan = plan_push(bench_, load.plan.request, false);
    PushTable(context_, plan).keep_tombstones(*bench_.owner);
    DirectWrites writes(context_, *bench_.owner, run_.project(), run_.models().graph(),
                        bench_.states, plan);
    if (!writes.are_in_place()) {
      bench_.states.at(plan.copy.table) = writes.put_in_place();
    }
  }

  Run& run_;
  Workbench& bench_;
  LoadContext& context_;
};

}  // namespace

void sync_push_tables(Run& run, Survey& survey, const std::optional<Pushed>& pushed,
                      std::vector<TableResult>& results) {
  const std::vector<TableName> targets = targets_of(survey);
  Workbench bench(run.project(), run.warehouse(), targets, 1, run.control());
  bench.context.downstream = &run.models();
  if (run.covers_everything()) {
    std::ranges::move(tend_left_behind(bench, run.project(), survey, false),
                      std::back_inserter(results));
  }
  for (const TableRequest* request : survey.chosen) {
    const Stopwatch stopwatch;
    Job job{*request};
    do {
      job.error = failure_of([&] { PushRun(run, bench).sync(job, pushed); });
    } while (job.error && job.error->retry == Error::Retry::Now);
    if (job.error && job.error->spreads) {
      throw Error(*job.error);
    }
    TableResult& result = results.emplace_back(TableResult{job.approach()});
    result.method = "push";
    result.reason = "its source writes to it";
    result.table = request->target;
    result.source = request->source;
    result.sql_name = run.warehouse().name_for_people(request->target);
    if (!job.failed()) {
      const ChangeSet& changes = job.load->changes;
      result.inserted = changes.inserted;
      result.updated = changes.updated;
      result.deleted = changes.deleted;
      result.rows = changes.rows_after();
      result.changed = !changes.empty() || !job.load->plan.copy.exists;
    }
    result.seconds = stopwatch.seconds();
  }
  bench.erase_old_values(targets);
  bench.grant(run.project());
}

void connect_push_tables(Run& run, Report<TableResult>& report) {
  const ProjectSettings& project = run.project();
  const bool built_entity = std::ranges::any_of(report.tables, [&](const TableResult& result) {
    const Model* model = run.models().graph().find(result.table);
    return model != nullptr && model->settings->kind == ModelKind::Entity && result.ok() &&
           (result.method == "first build" || result.method == "recompute");
  });
  if (!built_entity || dynamic_cast<TakesWrites*>(&run.warehouse()) == nullptr) {
    return;
  }
  for (const SourceSettings& source : project.sources) {
    const std::optional<Error> failure = failure_of([&] {
      for (const TableRequest& request :
           source.push ? list_requests(project, source, *open_push_source(project, source))
                       : std::vector<TableRequest>{}) {
        Workbench bench(project, run.warehouse(), {{request.target}}, 1, run.control());
        const TablePlan plan = plan_push(bench, request, false);
        if (!has_its_shape(plan)) {
          continue;
        }
        DirectWrites writes(bench.context, *bench.owner, project, run.models().graph(),
                            bench.states, plan);
        if (!writes.are_in_place()) {
          writes.put_in_place();
        }
      }
    });
    if (failure) {
      report.errors.push_back(failure->about(source.name));
    }
  }
}

std::vector<TablePreview> preview_push_tables(Run& run, const Survey& survey) {
  Workbench bench(run.project(), run.warehouse(), std::nullopt, 1, run.control());
  std::vector<TablePreview> previews;
  for (const TableRequest* request : survey.chosen) {
    Job job{*request};
    job.error = failure_of([&] {
      job.load = std::make_unique<TableLoad>(bench.context, plan_push(bench, *request, false));
    });
    TablePreview& preview = previews.emplace_back(TablePreview{job.approach()});
    preview.method = "push";
    preview.reason = "its source writes to it";
    if (job.load) {
      preview.key = job.load->plan.shape.key;
      if (const std::string why = DirectWrites::why_refused(job.load->plan); !why.empty()) {
        preview.notes.push_back(why);
      }
    }
  }
  return previews;
}

void check_push_table(const ProjectSettings& project, const std::string& name) {
  std::vector<std::string> known;
  for (const TableEntry& entry : project.tables) {
    if (std::ranges::any_of(project.sources, [&](const SourceSettings& source) {
          return source.push && named_table(entry, source, "");
        })) {
      known.push_back(entry.pattern.text);
    }
  }
  if (!std::ranges::contains(known, name)) {
    throw Error::usage("the project has no push table " + name, did_you_mean(name, known));
  }
}

Report<TableResult> push(const ProjectSettings& project, const std::string& name,
                         const std::filesystem::path& file, const std::string& file_name,
                         Control& control) {
  const Stopwatch stopwatch;
  check_push_table(project, name);
  Run run(project, {name + "+"}, WarehouseOptions::Access::Write, control);
  SourceSync::Options options;
  options.pushed = Pushed{file, file_name};
  Report<TableResult> report = sync_sources(run, options);
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace martsync
