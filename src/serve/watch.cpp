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
      alerts_([this](const std::stop_token& stop) { send_alerts(stop); }),
      lineage_([this](const std::stop_token& stop) { send_lineage_events(stop); }) {}

void Watch::after_run(const EndedRun& run) {
  constexpr std::size_t most_waiting = 100;
  news_.put(run);
  if (service_.project.get()->openlineage && !for_lineage_.put(run.record, most_waiting)) {
    service_.control.log("OpenLineage events of this run were not sent: too many are waiting");
  }
}

void Watch::send_alerts(const std::stop_token& stop) {
  for (bool last = false; !last;) {
    last = stop.stop_requested();
    const std::deque<News> news = news_.take(stop, std::chrono::milliseconds(250));
    const std::shared_ptr<const ProjectSettings> project = service_.project.get();
    if (const std::optional<Error> failure = failure_of([&] {
          const Instant at = service_time();
          if (!news.empty() || (!last && at >= next_try_)) {
            take_in(*project, news);
          }
          if (!last && project->alerts.any() && at > next_look_) {
            look_at_ages(*project, at);
          }
        })) {
      service_.control.log("alerts: " + failure->text());
    }
  }
}

void Watch::send_lineage_events(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    for (const RunRecord& run : for_lineage_.take(stop, std::chrono::hours(1))) {
      send_lineage(*service_.project.get(), run, service_.control);
    }
  }
}

/// All that has piled up is one attempt to send, however long each attempt takes.
void Watch::take_in(const ProjectSettings& project, const std::deque<News>& all) {
  const Instant at = service_time();
  alert(project, [&](Faults& faults) {
    std::vector<Alert> alerts;
    for (const News& news : all) {
      const auto* run = std::get_if<EndedRun>(&news);
      if (run == nullptr) {
        std::ranges::move(faults.after_reload(std::get<1>(news), now()),
                          std::back_inserter(alerts));
        next_look_ = Instant::min();
        continue;
      }
      // Ages are judged as of the run, since a table may have been refreshed after it.
      const Instant then = at - std::max(now() - run->record.ended_at(), {});
      std::ranges::move(faults.after_run(project, *run, then), std::back_inserter(alerts));
      if (run->statuses) {
        tables_ = *run->statuses;
        plan_next_look(then);
      }
    }
    return alerts;
  });
}

/// The warehouse is read only when a table is about to turn stale, as another run may have
/// refreshed it. So an idle serve leaves the file alone.
void Watch::look_at_ages(const ProjectSettings& project, Instant at) {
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

void Watch::alert(const ProjectSettings& project,
                  const std::function<std::vector<Alert>(Faults&)>& judge) {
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
