#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "data/instant.h"
#include "project/project_settings.h"

namespace martsync {

/// The time that schedules and freshness go by: this machine's, or for tests the one that stands in
/// the file MARTSYNC_CLOCK names.
Instant service_time();

/// When each schedule is next due. What has been run is kept in a local file, so that the times
/// missed while down, or during another run, add up to one run.
class Timetable {
 public:
  /// A new `every` is due at once, and a new `cron` at its next time.
  Timetable(const ProjectSettings& project, Instant at);

  /// The one that has waited longest; null if none is due.
  [[nodiscard]] const Schedule* due(Instant at) const;
  [[nodiscard]] Instant next(const Schedule& schedule) const {
    return next_.at(schedule.name.text);
  }
  /// Notes a run that started `at` and was not interrupted.
  void ran(const Schedule& schedule, Instant at);
  void save() const;

 private:
  void set_last(const Schedule& schedule, Instant last);

  const ProjectSettings* project_;
  std::map<std::string, std::int64_t> last_;  ///< No time up to this one is owed a run.
  std::map<std::string, Instant> next_;
};

}  // namespace martsync
