#include "serve/writer.h"

#include "run/retry.h"
#include "serve/reload.h"

namespace martsync {
namespace {

/// Signals are polled, so this is also how soon one is obeyed.
constexpr std::chrono::milliseconds idle_turn{100};

bool is_plain_sync(const Schedule& schedule) {
  return schedule.work == Schedule::Work::Sync && !schedule.full && schedule.select.empty();
}

}  // namespace

Writer::Writer(Service& service, Watch& watch, std::function<void(const RunRecord&)> ended)
    : service_(service),
      control_(service.control),
      watch_(watch),
      project_(service.project.get()),
      timetable_(*project_, service_time()),
      journal_(control_, [this, tell = std::move(ended)](const EndedRun& run) {
        last_run_was_whole_ = std::ranges::all_of(run.record.faults, [](const auto& fault) {
          return fault.of == RunRecord::Fault::Of::Table;
        });
        Tally tally = service_.tally.get();
        tally.add(run.record);
        service_.tally.set(std::move(tally));
        ++service_.changes;
        watch_.after_run(run);
        tell(run.record);
      }) {
  timetable_.save();
  if (project_->warehouse.is_in_memory()) {
    refill_at_ = service_time();
  }
}

void Writer::run(const std::function<bool()>& reload_asked) {
  // The warehouse stays open from one piece of work to the next, and is let go after an idle turn.
  std::optional<SharedWarehouse::Keeping> keeping;
  while (!control_.cancellation.requested()) {
    if (!keeping) {
      keeping.emplace(service_.warehouse);
    }
    if (reload_asked()) {
      reload();
    }
    const bool ran_schedule = refill() || run_due();
    const bool ran_queued = run_queued();
    const std::chrono::milliseconds patience = follow();
    journal_.flush(*project_, false);
    if (!ran_schedule && !ran_queued && !await_work(patience) && patience == idle_turn) {
      keeping.reset();
    }
  }
  follower_.reset();
  journal_.flush(*project_, true);
}

void Writer::close() {
  const std::scoped_lock lock(mutex_);
  stopped_ = true;
  queue_.clear();
}

void Writer::in_turn(const Work& work) {
  std::optional<Error> failure = Error("serve is stopping, and has not done this");
  failure->cause = Error::Cause::Cancelled;
  std::packaged_task<void()> task([&] {
    failure = failure_of([&] { work(*project_, journal_, control_); });
    if (failure) {
      service_.warehouse.renew();
    }
  });
  const std::future<void> done = task.get_future();
  {
    const std::scoped_lock lock(mutex_);
    if (stopped_) {
      throw Error(*failure);
    }
    queue_.push_back(std::move(task));
  }
  queued_.notify_one();
  done.wait();
  if (failure) {
    throw Error(*failure);
  }
}

bool Writer::run_queued() {
  std::unique_lock lock(mutex_);
  std::deque<std::packaged_task<void()>> waiting = std::exchange(queue_, {});
  lock.unlock();
  for (std::packaged_task<void()>& task : waiting) {
    task();
  }
  return !waiting.empty();
}

bool Writer::run_due() {
  const Instant at = service_time();
  const Schedule* schedule = timetable_.due(at);
  if (schedule == nullptr) {
    publish_activity("", at);
    return false;
  }
  run_schedule(*schedule);
  if (!control_.cancellation.requested()) {
    timetable_.ran(*schedule, at);
    save_timetable();
  }
  return true;
}

bool Writer::refill() {
  const Instant at = service_time();
  if (!refill_at_ || at < *refill_at_) {
    return false;
  }
  run_schedule({.name = {"refill at start"}});
  refill_at_ = last_run_was_whole_ ? std::nullopt : std::optional(at + std::chrono::minutes(1));
  for (const Schedule& schedule : project_->schedules) {
    if (is_plain_sync(schedule)) {
      timetable_.ran(schedule, at);
    }
  }
  return true;
}

std::chrono::milliseconds Writer::follow() {
  Follower& follower = follower_ ? *follower_ : follower_.emplace(*project_, control_);
  if (!follower.has_work()) {
    return idle_turn;
  }
  journal_.batch(*project_, "follow", [&] { return follower.step(); });
  return std::min(follower.patience(), idle_turn);
}

bool Writer::await_work(std::chrono::milliseconds time) {
  std::unique_lock lock(mutex_);
  return queued_.wait_for(lock, time, [&] { return !queue_.empty(); });
}

void Writer::run_schedule(const Schedule& schedule) {
  follower_.reset();  // It holds locks, and feeds, that the schedule may need.
  control_.progress.reset();
  publish_activity(schedule.name.text, service_time());
  const std::vector<std::string> names = selected_names(schedule);
  // The journal reports whatever fails.
  failure_of([&] {
    if (schedule.work == Schedule::Work::Sync) {
      journal_.sync(*project_, {names, schedule.full}, schedule.name.text);
    } else {
      journal_.verify(*project_,
                      {.names = names, .repair = schedule.work == Schedule::Work::Repair},
                      schedule.name.text);
    }
  });
}

void Writer::reload() {
  const std::optional<Error> refusal = failure_of([&] {
    auto project = std::make_shared<const ProjectSettings>(reread(*project_, control_));
    journal_.flush(*project_, true);
    follower_.reset();
    timetable_ = Timetable(*project, service_time());
    project_ = std::move(project);
    service_.project.set(project_);
    save_timetable();
  });
  ++service_.changes;
  watch_.after_reload(refusal);
  control_.log(refusal
                   ? "The project stays as it was, as the new file is refused: " + refusal->text()
                   : "Reloaded " + project_->file.string());
}

void Writer::save_timetable() {
  if (const std::optional<Error> failure = failure_of([&] { timetable_.save(); })) {
    control_.log("schedules: " + failure->text());
  }
}

void Writer::publish_activity(const std::string& running, Instant at) {
  Activity activity{at, running};
  for (const Schedule& schedule : project_->schedules) {
    activity.plans.push_back({schedule.name.text, timetable_.next(schedule)});
  }
  service_.activity.set(std::move(activity));
}

}  // namespace martsync
