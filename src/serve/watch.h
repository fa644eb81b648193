#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "report/alerter.h"
#include "serve/service.h"

namespace martsync {

/// The thread that sends alerts, so that a slow mail server holds up no run, and a run that hangs
/// keeps no table from being reported stale. It only reads the warehouse.
class Watch {
 public:
  explicit Watch(Service& service);

  /// From any thread. They return at once.
  void after_run(const EndedRun& run);
  void after_reload(const std::optional<Error>& refusal);

 private:
  using Task = std::function<void(const Project&)>;

  void post(Task task);
  void run(const std::stop_token& stop);
  void look_at_ages(const Project& project, Instant at);
  void alert(const Project& project, const std::function<std::vector<Alert>(Faults&)>& judge);
  void plan_next_look(Instant at);

  Service& service_;
  Alerter alerter_;
  std::vector<TableStatus> tables_;  ///< As last seen.
  Instant next_look_ = Instant::min();
  Instant next_try_ = Instant::max();  ///< Of alerts that are unsent.

  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<Task> tasks_;
  std::jthread thread_;
};

}  // namespace martsync
