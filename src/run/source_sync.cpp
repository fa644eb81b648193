#include "run/source_sync.h"

#include <algorithm>
#include <set>

#include "data/failpoint.h"
#include "data/tuning.h"
#include "load/first_load.h"
#include "load/guard.h"
#include "load/lake.h"
#include "load/publish.h"
#include "run/model_run.h"
#include "run/retry.h"
#include "run/small_tables.h"
#include "run/upkeep.h"

namespace martsync {
namespace {

/// A small table costs less to load than to commit, so those share transactions.
bool is_small_first_load(const Job& job) {
  const TablePlan& plan = job.load->plan;
  return job.method.way == Method::Way::FirstLoad && loads_directly(plan) &&
         plan.copy.distribution.is_local() && !plan.request.settings.lake &&
         plan.request.table.form == SourceTable::Form::Table &&
         plan.request.table.estimated_bytes <= part_bytes() / 8 &&
         (plan.shape.key.empty() || plan.shape.key_enforced);
}

/// Each big table alone, then the small ones in groups.
std::vector<std::vector<Job*>> share_out(const std::vector<Job*>& jobs, std::size_t threads) {
  // A transaction holds a lock for each table and index that it creates.
  constexpr std::size_t most_in_a_group = 64;
  const auto small = static_cast<std::size_t>(
      std::ranges::count_if(jobs, [](const Job* job) { return is_small_first_load(*job); }));
  const std::size_t group_size = std::min(most_in_a_group, small / threads + 1);
  std::vector<std::vector<Job*>> tasks;
  std::vector<std::vector<Job*>> groups;
  std::int64_t group_bytes = 0;
  for (Job* job : jobs) {
    if (!is_small_first_load(*job)) {
      tasks.push_back({job});
      continue;
    }
    if (groups.empty() || groups.back().size() >= group_size || group_bytes > part_bytes() / 2) {
      groups.emplace_back();
      group_bytes = 0;
    }
    groups.back().push_back(job);
    group_bytes += job->request.table.estimated_bytes;
  }
  tasks.insert(tasks.end(), groups.begin(), groups.end());
  return tasks;
}

}  // namespace

SourceSync::SourceSync(Run& run, Survey& survey, Options options)
    : run_(run),
      survey_(survey),
      options_(std::move(options)),
      bench_(run.project(), run.warehouse(), targets_of(survey), survey.connections(),
             run.control()) {
  if (options_.jobs.feeds == nullptr) {
    options_.jobs.feeds =
        &own_feeds_.emplace(run.project(), *survey.settings, bench_.states, run.control());
  }
  bench_.context.downstream = &run.models();
}

void SourceSync::run(bool last, std::vector<TableResult>& results) {
  const std::map<TableName, Event> renames = follow_renames(bench_, survey_, false);
  if (run_.covers_everything()) {
    std::ranges::move(tend_left_behind(bench_, run_.project(), survey_, false),
                      std::back_inserter(results));
  }
  options_.jobs.all_tables = run_.covers_everything();
  for (const std::string& line :
       options_.jobs.feeds->detach_unused(survey_.selected, bench_.states)) {
    run_.control().log(survey_.settings->name + ": a feed is no longer needed; " + line);
  }
  Jobs jobs(bench_, survey_, options_.jobs, run_.control());
  for (Job& job : jobs.all) {
    if (const auto renamed = renames.find(job.request.target); renamed != renames.end()) {
      job.events.push_back(renamed->second);
    }
  }
  const std::optional<Error> failure = failure_of([&] {
    catch_up(jobs, last, results);
    stage_all(jobs);
    jobs.release_snapshot();
    publish_all(jobs, last);
    acknowledge();
    finish(jobs);
  });
  report(jobs, !failure || last || failure->retry == Error::Retry::Never, results);
  if (failure) {
    throw Error(*failure);
  }
}

/// Publishes a long backlog in batches, while the source goes on sending. The last is left read.
void SourceSync::catch_up(Jobs& jobs, bool last, std::vector<TableResult>& results) {
  for (jobs.read_feeds(); jobs.is_behind(); jobs.read_feeds()) {
    stage_all(jobs);
    publish_all(jobs, last);
    acknowledge();
    report(jobs, false, results);
    if (!jobs.next_batch()) {
      Error error("a table changed its shape as the run went on");
      error.retry = Error::Retry::Later;
      throw error;
    }
    run_.control().progress.tables_done -= std::ssize(jobs.by_size());
  }
}

bool SourceSync::follow(bool saves_all, std::vector<TableResult>& results) {
  if (!followed_) {
    followed_.emplace(bench_, survey_, options_.jobs, run_.control());
  } else if (!followed_->next_batch()) {
    return false;
  }
  Jobs& jobs = *followed_;
  if (!jobs.are_all_fed()) {
    return false;
  }
  jobs.read_feeds();
  for (Job& job : jobs.all) {
    job.is_idle = !saves_all && job.feeding.value().changes->empty();
  }
  stage_all(jobs);
  if (!jobs.is_behind()) {
    jobs.release_snapshot();
  }
  publish_all(jobs, true);
  report(jobs, false, results);
  if (std::ranges::any_of(jobs.all, &Job::failed)) {
    return false;
  }
  follow_with_models(saves_all, results);
  if (saves_all) {
    acknowledge();
    for (TableResult& result : results) {
      result.log_bytes = result.source == survey_.settings->name ? log_bytes_ : result.log_bytes;
    }
  }
  return true;
}

/// Those that are in step have committed with the batch. Any other is built now and then, and one
/// that fails is left to the next ordinary run.
void SourceSync::follow_with_models(bool catches_up, std::vector<TableResult>& results) {
  if (catches_up && !a_model_fails_ && !run_.project().models.empty()) {
    bench_.states = bench_.store.read();
    for (const auto& [target, state] : bench_.states) {
      if (state.error) {
        run_.models().hold_back(target);
      }
    }
    catch_up_models(run_.project(), run_.models(), bench_);
  }
  for (TableResult& result : model_results(run_.models(), bench_.context.warehouse)) {
    a_model_fails_ |= result.error.has_value();
    if (result.changed || result.error) {
      results.push_back(std::move(result));
    }
  }
}

void SourceSync::acknowledge() {
  options_.jobs.feeds->acknowledge(survey_.selected, bench_.states);
  log_bytes_ = options_.jobs.feeds->log_bytes();
}

void SourceSync::stage_all(Jobs& jobs) {
  Counters& progress = run_.control().progress;
  std::set<std::string> schemas;
  for (Job* job : jobs.by_size()) {
    if (job->method.way == Method::Way::FirstLoad) {
      // One schema that may not be created fails its own tables only.
      jobs.attempt(*job, [&] {
        if (!schemas.contains(job->request.target.schema)) {
          bench_.context.warehouse.create_schemas({job->request.target.schema}, false);
          schemas.insert(job->request.target.schema);
        }
      });
    }
  }
  const std::vector<Job*> waiting = jobs.by_size();
  progress.tables_total = progress.tables_done + std::ssize(waiting);
  look_ahead(bench_.context, jobs.snapshot(), waiting);
  const std::vector<std::vector<Job*>> tasks = share_out(waiting, bench_.workers.count());
  bench_.workers.for_each(tasks.size(), [&](std::size_t index) {
    const std::vector<Job*>& task = tasks[index];
    if (task.size() > 1) {
      load_together(jobs, task);
    }
    for (Job* job : task) {
      if (!job->load->published) {
        const Stopwatch stopwatch;
        jobs.attempt(*job, [&] { stage(jobs, *job); });
        job->load->seconds += stopwatch.seconds();
      }
      ++progress.tables_done;
    }
  });
}

void SourceSync::stage(Jobs& jobs, Job& job) {
  LoadContext& context = bench_.context;
  TableLoad& load = *job.load;
  TablePlan& plan = load.plan;
  Capture capture = jobs.capture(job);
  if (job.method.way == Method::Way::FirstLoad && loads_directly(plan)) {
    first_load(context, load, capture.all_rows());
    return;
  }
  const bool lake_starts = open_lake(plan);
  load.needs_all_rows =
      lake_starts || (plan.history && !(plan.history->exists && plan.definition().history_in_step));
  load.keeps_copy = job.method.way == Method::Way::Reload;
  load.changes_are_read =
      options_.inspect ||
      std::ranges::any_of(run_.models().graph().models(),
                          [&](const Model& model) { return model.depends_on(plan.copy.table); });
  job.method = capture.find_changes(job.method);
  if (!job.method.is_fed()) {
    jobs.note_compared(job);
  }
  failpoint("after_stage");
  if (options_.inspect) {
    options_.inspect(context, job);
  }
  if (!options_.allow_deletes && !capture.deletes_were_told()) {
    guard(plan.request.name, plan.copy, load.changes, plan.request.settings.max_deletes);
  }
  if (plan.request.settings.lake) {
    write_to_lake(context, plan.copy,
                  lake_starts
                      ? Differ(load.staging, plan.copy, 0).of_new_rows(capture.whole().value())
                      : load.changes,
                  plan.definition());
  }
  // Many small tables would otherwise hold their scratch tables, and the locks on them, to the end.
  if (load.changes.empty() && load.history_changes.empty() && !options_.jobs.following) {
    load.staging.clear();
  }
}

/// Where this fails, each table is loaded alone, which shows whose fault it was.
void SourceSync::load_together(Jobs& jobs, const std::vector<Job*>& group) {
  std::vector<TableLoad*> loads;
  loads.reserve(group.size());
  for (const Job* job : group) {
    loads.push_back(job->load.get());
  }
  const std::optional<Error> failure = failure_of([&] {
    first_load_together(bench_.context, loads,
                        [&](std::size_t index) { return jobs.capture(*group[index]).all_rows(); });
  });
  if (failure && failure->spreads) {
    throw Error(*failure);
  }
}

void SourceSync::publish_all(Jobs& jobs, bool last) {
  std::vector<TableLoad*> loads;
  bool refers = false;
  for (Job& job : jobs.all) {
    if (job.error && job.error->retry == Error::Retry::Later && !last) {
      throw job.failure().value();
    }
    if (job.failed()) {
      run_.models().hold_back(job.request.target);
      continue;
    }
    if (job.is_idle) {
      continue;
    }
    if (job.load->published) {
      bench_.states.insert_or_assign(job.request.target, job.load->plan.state);
    }
    refers |= !job.load->plan.references.empty();
    loads.push_back(job.load.get());
  }
  refers |= std::ranges::any_of(bench_.states, [](const auto& entry) {
    return entry.second.definition && !entry.second.definition->references.empty();
  });
  if (!refers) {
    std::erase_if(loads, [](const TableLoad* load) { return load->published; });
  }
  publish(bench_.context, *bench_.owner, loads, bench_.states, last);
}

void SourceSync::finish(const Jobs& jobs) {
  std::vector<TableName> scratch;
  std::vector<TableName> targets;
  for (const Job& job : jobs.all) {
    targets.push_back(job.request.target);
    if (job.load) {
      std::ranges::move(job.load->staging.release(), std::back_inserter(scratch));
    }
  }
  bench_.context.warehouse.discard(scratch);
  for (const TableState& state : left_behind(survey_, bench_.states)) {
    targets.push_back(state.target);
  }
  bench_.erase_old_values(targets);
  bench_.grant(run_.project());
}

void SourceSync::report(const Jobs& jobs, bool with_failures, std::vector<TableResult>& results) {
  for (const Job& job : jobs.all) {
    const bool published = job.load && job.load->published;
    if (!published && !(job.failed() && with_failures)) {
      continue;
    }
    TableResult& result = results.emplace_back(TableResult{job.approach()});
    result.table = job.request.target;
    result.source = job.request.source;
    result.log_bytes = feed_method(job.request) ? log_bytes_ : std::nullopt;
    result.seconds = job.load ? job.load->seconds : 0;
    if (!published) {
      // Its columns did not change, but what was cleaned stays clean.
      std::erase_if(result.events, [](const Event& event) { return event.kind != "mask"; });
      const auto state = bench_.states.find(job.request.target);
      result.rows = state == bench_.states.end() ? 0 : state->second.rows;
      continue;
    }
    const ChangeSet& changes = job.load->changes;
    result.inserted = changes.inserted;
    result.updated = changes.updated;
    result.deleted = changes.deleted;
    result.rows = changes.rows_after();
    result.changed = !changes.empty() || job.method.way == Method::Way::FirstLoad ||
                     !job.load->plan.copy.alterations.empty();
    result.sql_name = bench_.context.warehouse.name_for_people(job.request.target);
  }
}

}  // namespace martsync
