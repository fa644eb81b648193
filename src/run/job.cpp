#include "run/job.h"

#include <algorithm>

#include "data/failpoint.h"
#include "load/cleaning.h"
#include "load/distribution.h"
#include "load/references.h"
#include "run/retry.h"

namespace martsync {

std::optional<Error> Job::failure() const {
  std::optional<Error> found = error || !load ? error : load->error;
  if (!found) {
    return found;
  }
  if (found->quotes_values && !request.settings.masks.empty()) {
    found->message =
        "a value was refused (" + found->code +
        "); the engine's own words are withheld, as they may quote a value under a mask";
    found->hint =
        "Look at its where, its sql, its hooks, the conditions of its masks, and the warehouse "
        "table's constraints.";
  }
  if (found->step.empty()) {
    found->step = !load ? "plan" : error ? "stage" : "publish";
  }
  return found->about(request.name);
}

TableApproach Job::approach() const {
  TableApproach approach{{request.name, request.target.text(), failure()}};
  approach.events = events;
  if (load) {
    approach.method = method.name();
    approach.reason = method.reason;
    approach.notes = load->plan.notes;
    for (const std::vector<Event>* some : {&load->plan.logged_events, &load->plan.events}) {
      approach.events.insert(approach.events.end(), some->begin(), some->end());
    }
  }
  return approach;
}

Jobs::Jobs(Workbench& bench, Survey& survey, const Options& options, Control& control)
    : bench_(bench),
      options_(options),
      relay_(survey.engine == bench.context.warehouse.abilities().engine),
      synced_before_(std::ranges::any_of(bench.states,
                                         [&](const auto& entry) {
                                           return entry.second.source == survey.settings->name &&
                                                  entry.second.definition;
                                         })),
      counter_{[&control](std::int64_t rows) { control.progress.rows_expected += rows; },
               [&control](std::size_t rows) {
                 control.cancellation.check();
                 control.progress.rows_read += static_cast<std::int64_t>(rows);
               }} {
  std::vector<SourceTable> wanted;
  wanted.reserve(survey.chosen.size());
  for (const TableRequest* request : survey.chosen) {
    wanted.push_back(request->table);
  }
  ChangeFeed::Faults faults;
  if (options.feeds != nullptr && !options.following) {
    faults = options.feeds->attach(survey.chosen, survey.selected, !options.writes);
  }
  snapshot_ = options.following ? options.feeds->snapshot(wanted) : survey.source->snapshot(wanted);
  bench.context.instant = std::max(bench.context.instant, now());
  failpoint("after_snapshot");
  all.reserve(wanted.size());
  for (const TableRequest* request : survey.chosen) {
    const SourceTable& frozen = snapshot_->tables().at(all.size());
    Job& job = all.emplace_back(Job{*request});
    if (!request->table.fault) {
      job.request.table = frozen;
    }
    if (options.following && !is_alike(request->table, frozen)) {
      // Only a run that starts from the catalog checks the project against it.
      job.request.table.fault = Error("it has changed");
    } else if (const auto fault = faults.find(frozen.name); fault != faults.end()) {
      job.request.table.fault = fault->second;
    }
    attempt(job, [&] { plan(job); });
  }

  const auto refers = [](const Job& job) {
    return !job.failed() && (job.request.settings.references.from_source ||
                             !job.request.settings.references.listed.empty());
  };
  if (std::ranges::none_of(all, refers)) {
    return;
  }
  States planned = bench.states;
  for (const Job& job : all) {
    if (!job.failed()) {
      planned.insert_or_assign(job.request.target, job.load->final_state(bench.context.instant));
    }
  }
  for (Job& job : all) {
    if (refers(job)) {
      attempt(job, [&] { job.load->plan.references = plan_references(job.load->plan, planned); });
    }
  }
}

void Jobs::attempt(Job& job, const std::function<void()>& step) {
  for (bool plan_again = false;;) {
    std::optional<std::map<std::string, Type>> wider;
    const std::optional<Error> failure = failure_of([&] {
      try {
        if (std::exchange(plan_again, false)) {
          plan(job);
        }
        step();
      } catch (const NeedsWiderTypes& needed) {
        wider = needed.types;
        throw;
      }
    });
    if (!failure) {
      return;
    }
    if (failure->spreads) {
      throw failure->cause == Error::Cause::Cancelled ? Error(*failure)
                                                      : failure->about(job.request.name);
    }
    if (job.load) {
      job.load->staging.clear();
    }
    const std::map<std::string, Type> before = job.widened;
    for (const auto& [name, type] : wider.value_or(before)) {
      const Column* column = job.request.column({name});
      job.widened[column != nullptr ? column->name : name] = type;
    }
    plan_again = job.widened != before;
    if (!plan_again && failure->retry != Error::Retry::Now) {
      job.error = failure;
      return;
    }
  }
}

std::vector<Job*> Jobs::by_size() {
  std::vector<Job*> jobs;
  for (Job& job : all) {
    if (!job.failed() && !job.is_idle) {
      jobs.push_back(&job);
    }
  }
  std::ranges::stable_sort(jobs, std::greater(),
                           [](const Job* job) { return job->request.table.estimated_bytes; });
  return jobs;
}

void Jobs::plan(Job& job) {
  LoadContext& context = bench_.context;
  const PlanOptions options{bench_.states, job.widened, relay_, options_.accept_columns};
  TablePlan planned = plan_and_clean(bench_, job.request, options, options_.writes);
  if (synced_before_ && options_.all_tables && !bench_.states.contains(job.request.target)) {
    planned.events.push_back({"drift", "the table is new, and is copied whole"});
  }
  if (job.load) {
    planned.references = job.load->plan.references;
    for (const auto& [name, type] : job.widened) {
      planned.notes.push_back("column " + name +
                              " has values outside its declared type, so it is copied as " +
                              type.text());
    }
  }
  job.feeding.reset();
  job.load = std::make_unique<TableLoad>(context, std::move(planned));
  job.method = choose_method(job.load->plan, *snapshot_, options_.full);
  if (options_.compare && job.method.way != Method::Way::FirstLoad) {
    job.method = {Method::Way::Compare, "verify compares every value"};
  }
  if (options_.feeds != nullptr && feed_method(job.request)) {
    meet_feed(job);
  }
}

TablePlan plan_and_clean(Workbench& bench, const TableRequest& request, const PlanOptions& options,
                         bool writes) {
  TablePlan planned = plan_table(bench.context, request, options);
  if (!planned.cleanings.empty()) {
    const std::vector<Event> events = cleaning_events(planned.cleanings);
    if (writes) {
      clean(bench.context, request, bench.states.at(request.target), planned.cleanings);
      planned = plan_table(bench.context, request, options);
    }
    planned.logged_events.insert(planned.logged_events.begin(), events.begin(), events.end());
  }
  if (writes && distribute(bench.context, planned)) {
    const std::vector<Event> events = planned.logged_events;
    planned = plan_table(bench.context, request, options);
    planned.logged_events = events;
    planned.events.push_back({"drift", "it is " + describe(planned.distribution) + " now"});
  }
  return planned;
}

std::vector<TableName> targets_of(const Survey& survey) {
  std::vector<TableName> targets;
  targets.reserve(survey.chosen.size());
  for (const TableRequest* request : survey.chosen) {
    targets.push_back(request->target);
  }
  return targets;
}

}  // namespace martsync
