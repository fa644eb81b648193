#include "serve/watch.h"

#include "report/open_lineage.h"
#include "run/retry.h"
#include "run/status.h"
#include "serve/timetable.h"
#include "state/store.h"

namespace martsync {
namespace {

constexpr std::chrono::minutes retry_after{1};

}  // namespace

Watch::Watch(Service& service)
    : service_(service),
      alerter_(service.control, true),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Watch::after_run(const EndedRun& run) {
  post([this, run](const Project& project) {
    const Instant at = service_time();
    alert(project, [&](Faults& faults) { return judge_run(faults, project, run, at); });
    if (run.statuses) {
      tables_ = *run.statuses;
      plan_next_look(at);
    }
    send_lineage(project, run.record, service_.control);
  });
}

void Watch::after_reload(const std::optional<Error>& refusal) {
  post([this, refusal](const Project& project) {
    alert(project, [&](Faults& faults) {
      return faults.after_reload(refusal ? &*refusal : nullptr, now());
    });
    next_look_ = Instant::min();
  });
}

void Watch::post(Task task) {
  const std::scoped_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  posted_.notify_one();
}

void Watch::run(const std::stop_token& stop) {
  for (bool last = false; !last;) {
    std::unique_lock lock(mutex_);
    posted_.wait_for(lock, stop, std::chrono::milliseconds(250), [&] { return !tasks_.empty(); });
    last = stop.stop_requested();
    const std::deque<Task> tasks = std::exchange(tasks_, {});
    lock.unlock();
    const std::shared_ptr<const Project> project = service_.project.get();
    if (const std::optional<Error> failure = failure_of([&] {
          for (const Task& task : tasks) {
            task(*project);
          }
          const Instant at = service_time();
          if (!last && project->alerts.any() && at > next_look_) {
            look_at_ages(*project, at);
          } else if (!last && at >= next_try_) {
            alert(*project, [](Faults&) { return std::vector<Alert>(); });
          }
        })) {
      service_.control.log("alerts: " + failure->text());
    }
  }
}

/// The warehouse is read only when a table is about to turn stale, as another run may have
/// refreshed it. So an idle serve leaves the file alone.
void Watch::look_at_ages(const Project& project, Instant at) {
  const std::optional<Error> unread = failure_of([&] {
    const auto warehouse =
        service_.warehouse.borrow(project, WarehouseOptions::Access::Inspect, false);
    tables_ = table_statuses(project, StateStore(*warehouse).read(), at);
  });
  plan_next_look(at);
  if (unread) {
    next_look_ = std::min(next_look_, at + retry_after);
  }
  if (!tables_.empty()) {
    alert(project, [&](Faults& faults) { return faults.at_time(tables_, at); });
  }
}

void Watch::alert(const Project& project, const std::function<std::vector<Alert>(Faults&)>& judge) {
  const Instant at = service_time();
  next_try_ =
      alerter_.update(project, service_.dashboard, judge) ? Instant::max() : at + retry_after;
}

void Watch::plan_next_look(Instant at) {
  next_look_ = Instant::max();
  for (const TableStatus& table : tables_) {
    if (const std::optional<Instant> stale = table.stale_at()) {
      // One that is stale already may be refreshed by another run, and then turn stale again.
      next_look_ = std::min(next_look_, *stale >= at ? *stale : at + *table.freshness);
    }
  }
}

}  // namespace martsync
