#include <algorithm>
#include <set>

#include "data/instant.h"
#include "run/commands.h"
#include "run/model_run.h"
#include "run/push_run.h"
#include "run/retry.h"
#include "run/shared_warehouse.h"
#include "run/source_sync.h"

namespace martsync {
namespace {

/// A table that an earlier attempt published is met again by the next, and is one table to the
/// user.
void merge(std::vector<TableResult>& results, std::vector<TableResult> later) {
  std::map<std::string, std::size_t> places;
  for (const TableResult& result : results) {
    places.emplace(result.name + "\n" + result.target, places.size());
  }
  for (TableResult& result : later) {
    const auto place = places.find(result.name + "\n" + result.target);
    if (place == places.end()) {
      places.emplace(result.name + "\n" + result.target, results.size());
      results.push_back(std::move(result));
      continue;
    }
    TableResult& earlier = results[place->second];
    earlier.inserted += result.inserted;
    earlier.updated += result.updated;
    earlier.deleted += result.deleted;
    earlier.seconds += result.seconds;
    earlier.changed |= result.changed;
    earlier.rows = result.rows;
    earlier.log_bytes = result.log_bytes;
    std::ranges::copy_if(result.events, std::back_inserter(earlier.events),
                         [](const Event& event) { return event.kind == "heal"; });
    earlier.error = result.error;
  }
}

/// Each table that failed, and each that its source's failure left as it was.
std::vector<TableState> failed_tables(Run& run, const std::vector<TableResult>& results,
                                      const States& states) {
  std::vector<TableState> failed;
  std::set<TableName> reported;
  for (const TableResult& result : results) {
    reported.insert(result.table);
    if (result.error) {
      failed.push_back({.target = result.table,
                        .name = result.name,
                        .source = result.source,
                        .error = result.error->text()});
    }
  }
  for (const Survey& survey : run.surveys()) {
    // A run that finds its tables locked has no right to write their state.
    if (!survey.failure || survey.failure->code == "locked") {
      continue;
    }
    for (const auto& [target, state] : states) {
      const bool chosen = run.covers_everything() ||
                          std::ranges::contains(survey.chosen, target, &TableRequest::target);
      if (state.source == survey.settings->name && chosen && !reported.contains(target)) {
        failed.push_back(state);
        failed.back().error = survey.failure->text();
      }
    }
  }
  return failed;
}

void record_failures(Run& run, std::vector<TableResult> results, bool is_push) {
  // A push that is refused leaves its table as sound as it was, and its models free to go on.
  std::erase_if(results,
                [&](const TableResult& result) { return is_push && result.method == "push"; });
  // A source that never answered is no reason to create a warehouse.
  if (!run.has_warehouse()) {
    const std::shared_ptr<Warehouse> warehouse =
        borrow_warehouse(run.project(), WarehouseOptions::Access::Inspect, run.control());
    if (StateStore(*warehouse).read().empty()) {
      return;
    }
  }
  StateStore store(run.warehouse());
  const std::vector<TableState> failed = failed_tables(run, results, store.read());
  const Lease<Session> session = run.warehouse().session();
  Transaction transaction(*session);
  store.save_errors(*session, failed);
  transaction.commit();
}

}  // namespace

Report<TableResult> sync_sources(Run& run, const SourceSync::Options& options) {
  Report<TableResult> report;
  run.models().trust(options.jobs.full      ? Models::Trust::Reload
                     : options.jobs.compare ? Models::Trust::Nothing
                                            : Models::Trust::Records);
  report.errors = run.for_each_source([&](Survey& survey, bool last) {
    std::erase_if(survey.chosen, [&](const TableRequest* table) {
      return !options.followed_of.empty() &&
             (table->source != options.followed_of || !feed_method(*table));
    });
    std::vector<TableResult> results;
    const std::optional<Error> failure = failure_of([&] {
      survey.settings->push ? sync_push_tables(run, survey, options.pushed, results)
                            : SourceSync(run, survey, options).run(last, results);
    });
    merge(report.tables, std::move(results));
    if (failure) {
      throw Error(*failure);
    }
  });
  sync_models(run, report);
  connect_push_tables(run, report);
  if (!report.ok() && !run.control().cancellation.requested()) {
    // Where the warehouse itself is the trouble this fails too, and the report is all there is.
    failure_of([&] { record_failures(run, report.tables, options.pushed.has_value()); });
  }
  return report;
}

Report<TableResult> sync(const ProjectSettings& project, const SyncOptions& options,
                         Control& control) {
  const Stopwatch stopwatch;
  Report<TableResult> report;
  {
    Run run(project, options.names, WarehouseOptions::Access::Write, control);
    report = sync_sources(run, {{.full = options.full, .accept_columns = options.accept_columns},
                                options.allow_deletes});
  }
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace martsync
