#pragma once

#include <thread>
#include <variant>

#include "report/alerter.h"
#include "serve/inbox.h"
#include "serve/service.h"

namespace martsync {

/// The thread that sends alerts, so that a slow mail server holds up no run, and a run that hangs
/// keeps no table from being reported stale. Lineage events have a thread of their own, so that
/// they hold up no alert. Both only read the warehouse.
class Watch {
 public:
  explicit Watch(Service& service);

  /// From any thread. They return at once.
  void after_run(const EndedRun& run);
  void after_reload(const std::optional<Error>& refusal) { news_.put(refusal); }

 private:
  using News = std::variant<EndedRun, std::optional<Error>>;

  void send_alerts(const std::stop_token& stop);
  void send_lineage_events(const std::stop_token& stop);
  void take_in(const ProjectSettings& project, const std::deque<News>& all);
  void look_at_ages(const ProjectSettings& project, Instant at);
  void alert(const ProjectSettings& project,
             const std::function<std::vector<Alert>(Faults&)>& judge);
  void plan_next_look(Instant at);

  Service& service_;
  Alerter alerter_;
  std::vector<TableStatus> tables_;  ///< As last seen.
  Instant next_look_ = Instant::min();
  Instant next_try_ = Instant::max();  ///< Of alerts that are unsent.

  Inbox<News> news_;
  Inbox<RunRecord> for_lineage_;
  std::jthread alerts_;
  std::jthread lineage_;
};

}  // namespace martsync
