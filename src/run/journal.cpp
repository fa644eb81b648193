#include "run/journal.h"

#include "data/instant.h"
#include "data/json.h"
#include "run/retry.h"
#include "run/run_record_of.h"
#include "run/shared_warehouse.h"
#include "run/status.h"
#include "state/local_file.h"
#include "state/run_log.h"
#include "state/run_record_json.h"
#include "state/store.h"

namespace martsync {
namespace {

using Access = WarehouseOptions::Access;
using Of = RunRecord::Fault::Of;

constexpr std::chrono::minutes summed_period{1};

double seconds_since(Instant start) {
  return std::max(0.0, std::chrono::duration<double>(now() - start).count());
}

/// Keeps a run in a local file until the warehouse can take it.
void put_by(const ProjectSettings& project, RunRecord run) {
  constexpr std::size_t most = 1000;
  if (project.file.empty()) {
    return;
  }
  for (RunRecord::Fault& fault : run.faults) {
    // A new mask erases its table's errors from the log, and would miss these.
    if (fault.of == Of::Table && fault.error.code != "verify") {
      fault.error.message = fault.name + ": it failed while the run log could not be written";
      fault.error.hint.clear();
    }
  }
  std::erase_if(run.tables, [](const auto& table) { return table.outcome == "unchanged"; });
  const std::filesystem::path path = local_path(project.file, "unlogged");
  const LockedFile lock(local_path(project.file, "unlogged-lock"), true);
  nlohmann::json kept = read_local(path);
  nlohmann::json& runs = kept["runs"];
  runs.push_back(run);
  if (runs.size() > most) {
    runs.erase(1);  // The first tells how it began.
  }
  write_local(path, json_text(kept));
}

void write_those_put_by(const ProjectSettings& project, Warehouse& warehouse) {
  const std::filesystem::path path = local_path(project.file, "unlogged");
  if (std::error_code none; !std::filesystem::exists(path, none)) {
    return;
  }
  const LockedFile lock(local_path(project.file, "unlogged-lock"), true);
  const std::string runs = StateStore(warehouse).table("runs");
  for (const nlohmann::json& kept : read_local(path).value("runs", nlohmann::json::array())) {
    const auto run = kept.get<RunRecord>();
    if (warehouse.session()->count("select count(*) from " + runs +
                                   " where id = " + std::to_string(run.id)) == 0) {
      write_run(warehouse, project.file.stem(), run);
    }
  }
  std::filesystem::remove(path);
}

bool has_fault_of(const RunRecord& run, Of of) {
  return std::ranges::contains(run.faults, of, &RunRecord::Fault::of);
}

}  // namespace

template <typename Work>
auto Journal::record(const ProjectSettings& project, RunRecord run, bool writes, const Work& work) {
  decltype(work()) report;
  std::optional<Error> thrown;
  std::optional<EndedRun> ended;
  {
    const SharedWarehouse::Keeping keeping(*control_.shared);
    control_.run_id = run.id = new_id();
    thrown = failure_of([&] { report = work(); });
    control_.run_id = 0;
    // A slip on the command line is no run. A project that no longer fits its sources is.
    if (thrown && thrown->cause == Error::Cause::Usage && run.schedule.empty() &&
        (project.file.empty() || !thrown->message.starts_with(project.file.string()))) {
      throw Error(*thrown);
    }
    if (thrown) {
      report.errors.push_back(*thrown);
    }
    add_to_record(run, project, report);
    ended = end(project, std::move(run), writes);
  }
  ended_(*ended);
  if (thrown) {
    throw Error(*thrown);
  }
  return report;
}

Report<TableResult> Journal::sync(const ProjectSettings& project, const SyncOptions& options,
                                  const std::string& schedule) {
  return record(project, {0, options.full ? "reload" : "sync", schedule, options.names.empty()},
                true, [&] { return martsync::sync(project, options, control_); });
}

Report<TableVerdict> Journal::verify(const ProjectSettings& project, const VerifyOptions& options,
                                     const std::string& schedule) {
  // Counting goes on beside other readers of a file, which a write would have to wait for.
  const bool writes = !options.counts || project.warehouse.is_server();
  return record(project, {0, options.repair ? "repair" : "verify", schedule}, writes,
                [&] { return martsync::verify(project, options, control_); });
}

Report<TableResult> Journal::push(const ProjectSettings& project, const std::string& name,
                                  const std::filesystem::path& file, const std::string& file_name) {
  return record(project, {0, "push"}, true,
                [&] { return martsync::push(project, name, file, file_name, control_); });
}

Report<TableResult> Journal::rollback(const ProjectSettings& project, const std::string& name) {
  return record(project, {0, "rollback"}, true,
                [&] { return martsync::rollback(project, name, control_); });
}

Report<TableResult> Journal::batch(const ProjectSettings& project, const std::string& command,
                                   const std::function<Report<TableResult>()>& work) {
  Sum& sum = sums_[command];
  const std::int64_t id = sum.open ? sum.open->id : new_id();
  Report<TableResult> report;
  control_.run_id = id;
  if (const std::optional<Error> thrown = failure_of([&] { report = work(); })) {
    report.errors.push_back(*thrown);
  }
  control_.run_id = 0;
  if (report.tables.empty() && report.errors.empty()) {
    flush(project, false);
    return report;
  }
  RunRecord alone{id, command};
  add_to_record(alone, project, report);
  if (alone.interrupted) {
    return report;
  }
  const std::set<std::string> before = sum.failing;
  bool has_events = false;
  for (const RunRecord::Table& table : alone.tables) {
    has_events |= !table.events.empty();
    for (const std::string& name : {table.name, table.source, std::string("warehouse")}) {
      sum.failing.erase(name);
    }
  }
  for (const RunRecord::Fault& fault : alone.faults) {
    sum.failing.insert(fault.name);
  }
  // What has been mended must not be summed with its failure.
  if (sum.open && !std::ranges::includes(sum.failing, before)) {
    end_sum(project, sum);
    sum.open = RunRecord{new_id(), command};
  } else if (!sum.open) {
    sum.open = RunRecord{id, command};
  }
  add_to_record(*sum.open, project, report);
  ++sum.open->batches;
  if (has_events || sum.failing != before) {
    end_sum(project, sum);
  }
  flush(project, false);
  return report;
}

void Journal::flush(const ProjectSettings& project, bool all) {
  for (auto& [command, sum] : sums_) {
    if (sum.open && (all || now() - sum.open->started_at() >= summed_period)) {
      end_sum(project, sum);
    }
  }
}

void Journal::end_sum(const ProjectSettings& project, Sum& sum) {
  RunRecord run = std::move(*sum.open);
  sum.open.reset();
  ended_(end(project, std::move(run), true));
}

EndedRun Journal::end(const ProjectSettings& project, RunRecord run, bool writes) {
  run.seconds = seconds_since(run.started_at());
  EndedRun ended{std::move(run)};
  // Where the warehouse has just failed to open, it is not waited for again.
  const bool is_shut = !control_.shared->keeps() && has_fault_of(ended.record, Of::Warehouse);
  const std::optional<Error> failure = failure_of([&] {
    if (!writes || is_shut || control_.cancellation.requested()) {
      put_by(project, ended.record);
      return;
    }
    std::optional<Error> unwritten = failure_of([&] { write(project, ended); });
    if (unwritten && control_.shared->keeps()) {
      control_.shared->renew();
      unwritten = failure_of([&] { write(project, ended); });
    }
    if (unwritten) {
      control_.shared->renew();
      unwritten->step = "log";
      if (!has_fault_of(ended.record, Of::Warehouse)) {
        add_to_record(ended.record, project, unwritten->about("the run log cannot be written"));
        control_.log("the run log cannot be written: " + unwritten->message);
      }
      put_by(project, ended.record);
    }
  });
  if (failure) {
    control_.log("this run is missing from the run log: " + failure->text());
  }
  return ended;
}

void Journal::write(const ProjectSettings& project, EndedRun& ended) {
  RunRecord& run = ended.record;
  SharedWarehouse& shared = *control_.shared;
  // A command that got nowhere is no reason to create a warehouse. A service is.
  if (run.outcome() != "ok" && run.schedule.empty() && run.batches == 0) {
    const std::shared_ptr<Warehouse> warehouse =
        shared.borrow(project, shared.keeps() ? Access::Write : Access::Inspect);
    if (StateStore(*warehouse).version(*warehouse->session()) == 0) {
      put_by(project, run);
      return;
    }
  }
  const std::shared_ptr<Warehouse> warehouse = shared.borrow(project, Access::Write);
  StateStore(*warehouse).create();
  complete_run(*warehouse, run);
  write_run(*warehouse, project.file.stem(), run);
  if (project.file.empty()) {
    return;
  }
  if (const std::optional<Error> failure = failure_of([&] {
        if (project.alerts.any()) {
          ended.statuses = table_statuses(project, StateStore(*warehouse).read(), now());
        }
        write_those_put_by(project, *warehouse);
        trim_runs(*warehouse, project.file.stem(), project.retention);
      })) {
    control_.log("the run log could not be tidied: " + failure->text());
  }
}

std::int64_t Journal::new_id() {
  last_id_ = std::max(last_id_ + 1, now().time_since_epoch().count());
  return last_id_;
}

}  // namespace martsync
