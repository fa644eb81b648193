#pragma once

#include <functional>
#include <string>
#include <vector>

#include "martsync/finding.h"
#include "report/faults.h"

namespace martsync {

/// Tells people of faults, by the project's email and webhooks. What is open and what is still to
/// be sent are kept in a local file, which `sync` and `serve` share. For one thread at a time.
class Alerter {
 public:
  /// Unless `always`, a project with no alerts gets no such file.
  explicit Alerter(Control& control, bool always = false) : control_(control), always_(always) {}

  /// Sends the alerts that `judge` returns, after any that could not be sent before. Links start
  /// with `dashboard`. It logs its failures and throws none. False if something is left unsent.
  bool update(const ProjectSettings& project, const std::string& dashboard,
              const std::function<std::vector<Alert>(Faults&)>& judge);

  /// Sends a trial by each way that the project has, and says how each went.
  std::vector<Finding> try_out(const ProjectSettings& project);

 private:
  Control& control_;
  bool always_;
  std::string unsaved_;  ///< What the local file would hold, if it could be written.
};

/// What the local file says now.
struct AlertStanding {
  std::vector<Alert> open;
  std::string why_unsent;  ///< Empty unless alerts have failed to go out.
};
AlertStanding alert_standing(const ProjectSettings& project);

}  // namespace martsync
