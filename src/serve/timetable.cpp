#include "serve/timetable.h"

#include <fstream>

#include "data/json.h"
#include "data/tuning.h"
#include "project/cron.h"
#include "state/local_file.h"

namespace martsync {

Instant service_time() {
  static const std::string file = environment_text("MARTSYNC_CLOCK");
  std::string line;
  return !file.empty() && std::getline(std::ifstream(file), line) ? parse_instant(line) : now();
}

Timetable::Timetable(const ProjectSettings& project, Instant at) : project_(&project) {
  // A clock that is put back a little repeats no run. One that was far ahead holds none up.
  constexpr std::chrono::hours longest_step{3};
  const nlohmann::json kept = read_local(local_path(project.file, "schedules"));
  for (const Schedule& schedule : project.schedules) {
    Instant last = at - schedule.every;
    if (const auto found = kept.find(schedule.name.text);
        found != kept.end() && found->is_number()) {
      const Instant then(std::chrono::microseconds(found->get<std::int64_t>()));
      last = then < at + longest_step ? then : last;
    }
    set_last(schedule, last);
  }
}

const Schedule* Timetable::due(Instant at) const {
  const auto first = std::ranges::min_element(project_->schedules, {},
                                              [&](const Schedule& one) { return next(one); });
  return first != project_->schedules.end() && next(*first) <= at ? &*first : nullptr;
}

void Timetable::ran(const Schedule& schedule, Instant at) {
  // A run that starts a little late keeps the beat.
  const Instant planned = next(schedule);
  set_last(schedule, planned <= at && at < planned + schedule.every / 2 ? planned : at);
}

void Timetable::save() const {
  if (!last_.empty()) {
    write_local(local_path(project_->file, "schedules"), json_text(last_));
  }
}

void Timetable::set_last(const Schedule& schedule, Instant last) {
  const std::string zone = schedule.timezone.empty() ? project_->timezone : schedule.timezone;
  last_[schedule.name.text] = last.time_since_epoch().count();
  next_[schedule.name.text] = schedule.cron.empty()
                                  ? last + schedule.every
                                  : Cron(schedule.cron).next(last, zone).value_or(Instant::max());
}

}  // namespace martsync
