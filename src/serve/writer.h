#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>

#include "run/follower.h"
#include "run/journal.h"
#include "serve/service.h"
#include "serve/timetable.h"
#include "serve/watch.h"

namespace martsync {

/// The one thread that writes the warehouse. It takes turns between the schedules that are due and
/// the work that other threads hand it, so no two runs overlap.
class Writer {
 public:
  using Work = std::function<void(const ProjectSettings&, Journal&, Control&)>;

  /// `ended` is told of each run, on this thread.
  Writer(Service& service, Watch& watch, std::function<void(const RunRecord&)> ended);

  /// Until cancellation. `reload_asked` is polled between runs.
  void run(const std::function<bool()>& reload_asked);

  /// Fails the work that waits, and all that comes later.
  void close();

  /// From another thread: has this one run `work` in its turn, waits, and throws what it threw.
  void in_turn(const Work& work);

 private:
  /// Each is true if it did anything.
  bool run_queued();
  bool run_due();
  bool refill();
  /// Returns how long the next turn can wait.
  std::chrono::milliseconds follow();
  /// True if work came meanwhile.
  bool await_work(std::chrono::milliseconds time);
  void run_schedule(const Schedule& schedule);
  void reload();
  void save_timetable();
  void publish_activity(const std::string& running, Instant at);

  Service& service_;
  Control& control_;
  Watch& watch_;
  std::shared_ptr<const ProjectSettings> project_;
  Timetable timetable_;
  Journal journal_;
  std::optional<Follower> follower_;
  std::optional<Instant> refill_at_;  ///< While a warehouse in memory lacks a source.
  bool last_run_was_whole_ = false;

  std::mutex mutex_;
  std::condition_variable queued_;
  std::deque<std::packaged_task<void()>> queue_;
  bool stopped_ = false;
};

}  // namespace martsync
