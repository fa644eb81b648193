#include "run/follower.h"

#include <algorithm>

namespace martsync {
namespace {

bool asks_to_follow(const ProjectSettings& project, const SourceSettings& source) {
  return std::ranges::any_of(project.tables, [&](const TableEntry& entry) {
    TableSettings settings;
    entry.apply(settings);
    const std::string& pattern = entry.pattern.text;
    const std::string start = source.name + ".";
    return (settings.changes == Changes::Log || settings.changes == Changes::Trigger) &&
           (pattern.starts_with(start) || start.starts_with(pattern.substr(0, pattern.find('*'))));
  });
}

}  // namespace

Follower::Follower(const ProjectSettings& project, Control& control) {
  for (const SourceSettings& source : project.sources) {
    if (asks_to_follow(project, source)) {
      sources_.emplace_back(project, source.name, control);
    }
  }
}

Report<TableResult> Follower::step() {
  const Stopwatch stopwatch;
  Report<TableResult> report;
  for (FollowedSource& source : sources_) {
    if (source.advance(report)) {
      last_work_ = std::chrono::steady_clock::now();
    }
  }
  report.seconds = stopwatch.seconds();
  return report;
}

std::chrono::milliseconds Follower::patience() const {
  using std::chrono::milliseconds;
  constexpr int share_of_quiet = 20;
  const auto quiet =
      std::chrono::floor<milliseconds>(std::chrono::steady_clock::now() - last_work_);
  return quiet < milliseconds(1) ? milliseconds(0) : milliseconds(2) + quiet / share_of_quiet;
}

}  // namespace martsync
