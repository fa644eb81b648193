#include "run/preview.h"

#include <fmt/format.h>

#include <algorithm>

#include "run/job.h"
#include "run/model_run.h"
#include "run/push_run.h"
#include "run/upkeep.h"

namespace martsync {
namespace {

std::vector<std::string> statements(const Dialect& dialect, const TablePlan& plan) {
  std::vector<std::string> sql;
  for (const Target* target : plan.targets()) {
    if (!target->exists && (target == &plan.copy || (plan.history && target == &*plan.history))) {
      sql.push_back(fmt::format("create table {} ({})", dialect.table(target->table),
                                target->definition(dialect)));
    }
    for (const Alteration& alteration : target->alterations) {
      sql.push_back(alteration.sql);
    }
  }
  for (const std::vector<Mention>* hooks :
       {&plan.request.settings.before, &plan.request.settings.after}) {
    for (const Mention& hook : *hooks) {
      sql.push_back(hook.text);
    }
  }
  return sql;
}

/// What a user would not guess from a column's type in the source.
void add_type_notes(const TablePlan& plan, std::vector<std::string>& notes) {
  for (const CopiedColumn& column : plan.shape.columns) {
    if (!column.mask && !column.staged.relayed && column.staged.type.kind == Kind::Text &&
        column.source.native.starts_with("numeric")) {
      notes.push_back(
          fmt::format("column {} ({}) can have more than {} digits, so it is copied as its text",
                      column.staged.name, column.source.native, Type::widest_decimal));
    }
  }
}

std::vector<TablePreview> preview_source(Run& run, Survey& survey, const SyncOptions& options) {
  Workbench bench(run.project(), run.warehouse(), std::nullopt, 1, run.control());
  std::vector<TablePreview> previews;
  const std::map<TableName, Event> renames = follow_renames(bench, survey, true);
  Feeds feeds(run.project(), *survey.settings, bench.states, run.control());
  Jobs jobs(bench, survey,
            {.writes = false,
             .full = options.full,
             .accept_columns = options.accept_columns,
             .all_tables = run.covers_everything(),
             .feeds = &feeds},
            run.control());
  for (Job& job : jobs.all) {
    if (!job.failed()) {
      jobs.attempt(job, [&] {
        const TablePlan& plan = job.load->plan;
        Columns columns;
        for (const CopiedColumn& column : plan.shape.columns) {
          columns.push_back(column.source);
        }
        jobs.snapshot().try_reading({job.request.table, plan.filter()}, columns);
      });
    }
    TablePreview& preview = previews.emplace_back(TablePreview{job.approach()});
    if (const auto renamed = renames.find(job.request.target); renamed != renames.end()) {
      preview.events = {renamed->second};
      preview.method = Method{Method::Way::Compare}.name();
      preview.reason = "its name has changed";
    } else if (job.load) {
      preview.sql = statements(bench.context.dialect, job.load->plan);
    }
    if (job.load) {
      preview.key = job.load->plan.shape.key;
      add_type_notes(job.load->plan, preview.notes);
    }
  }
  if (run.covers_everything()) {
    for (const TableResult& left : tend_left_behind(bench, run.project(), survey, true)) {
      previews.push_back(TablePreview{static_cast<const TableApproach&>(left)});
    }
  }
  return previews;
}

}  // namespace

Report<TablePreview> preview(Run& run, const SyncOptions& options) {
  Report<TablePreview> report;
  report.errors = run.for_each_source([&](Survey& survey, bool) {
    std::ranges::move(survey.settings->push ? preview_push_tables(run, survey)
                                            : preview_source(run, survey, options),
                      std::back_inserter(report.tables));
  });
  preview_models(run, options, report);
  return report;
}

Report<TablePreview> plan(const ProjectSettings& project, const SyncOptions& options,
                          Control& control) {
  const Stopwatch stopwatch;
  Run run(project, options.names, WarehouseOptions::Access::Inspect, control);
  Report<TablePreview> report = preview(run, options);
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace martsync
