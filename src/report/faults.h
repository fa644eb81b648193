#pragma once

#include <map>
#include <string>
#include <vector>

#include "report/alert.h"
#include "run/journal.h"

namespace martsync {

/// The faults that people have been told of and that have not passed. Each function returns what is
/// new: a fault alerts when it starts or changes its kind, and again when it ends.
struct Faults {
  /// `at` is the time by which the ages of its tables are judged.
  std::vector<Alert> after_run(const ProjectSettings& project, const EndedRun& ended, Instant at);
  std::vector<Alert> at_time(const std::vector<TableStatus>& tables, Instant at);
  /// `error` is why the project file could not be read again, if it could not.
  std::vector<Alert> after_reload(const std::optional<Error>& error, Instant at);

  std::map<std::string, Alert> open;
  /// For each table, a digest of the events of its last run, which a run may repeat.
  std::map<std::string, std::string> told;
};

}  // namespace martsync
