#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "data/instant.h"
#include "run/commands.h"
#include "run/model_run.h"
#include "run/source_sync.h"

namespace martsync {
namespace {

void add_samples(LoadContext& context, const TableLoad& load, TableVerdict& verdict) {
  constexpr int most_of_a_kind = 10;
  const Dialect& dialect = context.dialect;
  const Target& copy = load.plan.copy;
  const ChangeSet& changes = load.changes;
  const std::vector<std::string> shown = copy.key.empty() ? names_of(copy.columns()) : copy.key;
  const auto add = [&](const char* fault, const Target& as, const TableName& table,
                       const std::string& where) {
    Dialect::Expressions values;
    for (const std::string& name : shown) {
      values.push_back(as.field(name).as_is);
    }
    const std::string select = fmt::format(
        "select {} from {} t{} order by {}", row_name_sql(dialect, shown, values),
        dialect.table(table), where_clause(where), copy.key.empty() ? "1" : join(values));
    for (const TextRow& row :
         context.warehouse.session()->fetch(dialect.first_rows(select, most_of_a_kind))) {
      verdict.samples.push_back({row[0].value_or(""), fault});
    }
  };
  if (changes.inserted > 0) {
    add("missing", copy.altered(), changes.upserts.value(),
        changes.action_is("t", to_update, false));
  }
  if (changes.updated > 0) {
    add("different", copy.altered(), changes.upserts.value(), changes.action_is("t", to_update));
  }
  if (changes.deleted > 0) {
    add("extra", copy, copy.table, changes.doomed(dialect, copy).condition());
  }
}

TableVerdict judge(LoadContext& context, const Job& job) {
  const ChangeSet& changes = job.load->changes;
  TableVerdict verdict{{job.request.name, job.request.target.text()}};
  verdict.source_rows = job.load->source_rows;
  verdict.warehouse_rows = changes.rows_before;
  verdict.missing = changes.inserted;
  verdict.different = changes.updated;
  verdict.extra = changes.deleted;
  verdict.equal = changes.empty();
  add_samples(context, *job.load, verdict);
  return verdict;
}

TableVerdict judge_counts(LoadContext& context, Snapshot& snapshot, const Job& job,
                          double tolerance) {
  const TablePlan& plan = job.load->plan;
  TableVerdict verdict{{job.request.name, job.request.target.text()}};
  verdict.source_rows = snapshot.count({job.request.table, plan.filter()});
  verdict.warehouse_rows =
      plan.copy.exists ? context.warehouse.count(plan.copy.table, plan.copy.live_as_is()) : 0;
  const std::int64_t surplus = verdict.warehouse_rows - verdict.source_rows;
  verdict.missing = std::max<std::int64_t>(-surplus, 0);
  verdict.extra = plan.copy.deletes == Deletes::Ignore ? 0 : std::max<std::int64_t>(surplus, 0);
  verdict.equal = plan.copy.exists && static_cast<double>(verdict.missing + verdict.extra) <=
                                          tolerance * static_cast<double>(verdict.source_rows);
  return verdict;
}

std::vector<TableVerdict> verify_source(Run& run, Survey& survey, const VerifyOptions& options,
                                        bool last) {
  // Counting needs no scratch table, so it can go on beside a sync.
  Workbench bench(run.project(), run.warehouse(),
                  options.counts ? std::nullopt : std::optional(targets_of(survey)),
                  survey.connections(), run.control());
  Jobs jobs(bench, survey, {.writes = false, .compare = true}, run.control());
  std::vector<TableVerdict> verdicts(jobs.all.size());
  const std::vector<Job*> waiting = jobs.by_size();
  Counters& progress = run.control().progress;
  progress.tables_total = progress.tables_done + std::ssize(waiting);
  bench.workers.for_each(waiting.size(), [&](std::size_t index) {
    Job& job = *waiting[index];
    TableVerdict& verdict = verdicts[static_cast<std::size_t>(&job - jobs.all.data())];
    jobs.attempt(job, [&] {
      TablePlan& plan = job.load->plan;
      if (options.counts || !plan.copy.exists) {
        verdict = judge_counts(bench.context, jobs.snapshot(), job, options.tolerance);
        return;
      }
      if (!plan.cleanings.empty()) {
        throw Error("the project masks or leaves out a column that the copy still holds as it was",
                    "Run martsync sync first.");
      }
      plan.history.reset();
      jobs.capture(job).find_changes(job.method);
      verdict = judge(bench.context, job);
      job.load->staging.clear();
    });
    ++progress.tables_done;
  });
  for (std::size_t index = 0; index < verdicts.size(); ++index) {
    const Job& job = jobs.all[index];
    if (job.error && job.error->retry == Error::Retry::Later && !last) {
      throw job.failure().value();
    }
    verdicts[index].name = job.request.name;
    verdicts[index].target = job.request.target.text();
    verdicts[index].error = job.failure();
  }
  return verdicts;
}

/// A repair is a sync that trusts no position.
Report<TableVerdict> repair(Run& run, const VerifyOptions& options) {
  std::mutex mutex;
  std::map<std::string, TableVerdict> found;
  const auto inspect = [&](LoadContext& context, const Job& job) {
    TableVerdict verdict = judge(context, job);
    const std::scoped_lock lock(mutex);
    found.insert_or_assign(job.request.name, std::move(verdict));
  };
  const Report<TableResult> synced =
      sync_sources(run, {{.compare = true}, options.allow_deletes, inspect});
  Report<TableVerdict> report{{}, synced.errors};
  for (const TableResult& result : synced.tables) {
    TableVerdict verdict{{result.name, result.target}, result.rows, 0, result.inserted};
    if (const auto judged = found.find(result.name); judged != found.end()) {
      verdict = judged->second;
    } else if (result.method == "none" || result.method == "push") {
      continue;
    } else if (result.source.empty()) {
      verdict = verdict_on_model(result);
    }
    verdict.error = result.error;
    verdict.repaired = !verdict.equal && !result.error;
    report.tables.push_back(std::move(verdict));
  }
  return report;
}

}  // namespace

Report<TableVerdict> verify(const ProjectSettings& project, const VerifyOptions& options,
                            Control& control) {
  const Stopwatch stopwatch;
  if (options.counts && options.repair) {
    throw Error::usage("--repair needs every value compared, so it does not go with --counts");
  }
  Run run(project, options.names,
          options.counts ? WarehouseOptions::Access::Inspect : WarehouseOptions::Access::Write,
          control);
  Report<TableVerdict> report;
  if (options.repair) {
    report = repair(run, options);
  } else {
    report.errors = run.for_each_source([&](Survey& survey, bool last) {
      if (!survey.settings->push) {
        std::ranges::move(verify_source(run, survey, options, last),
                          std::back_inserter(report.tables));
      }
    });
    if (!options.counts) {
      verify_models(run, report);
    }
  }
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace martsync
