#include "run/detach.h"

#include <algorithm>

#include "run/feeds.h"
#include "run/run.h"
#include "state/store.h"

namespace martsync {

std::vector<std::string> detach(const ProjectSettings& project, const std::string& source,
                                bool every_project, Control& control) {
  const auto settings = std::ranges::find(project.sources, source, &SourceSettings::name);
  if (settings == project.sources.end()) {
    std::vector<std::string> known;
    std::ranges::transform(project.sources, std::back_inserter(known), &SourceSettings::name);
    throw Error::usage("the project has no source " + source, did_you_mean(source, known));
  }
  if (settings->push) {
    return {};
  }
  // The warehouse says which feed is this project's. All of them can go even once it is lost.
  const States states =
      every_project
          ? States{}
          : StateStore(*connect_warehouse(project, WarehouseOptions::Access::Inspect, control))
                .read();
  Feeds feeds(project, *settings, states, control);
  std::vector<std::string> lines;
  try {
    for (const Feeds::Method method : Feeds::methods) {
      if (ChangeFeed* feed = feeds.open(method)) {
        std::ranges::move(feed->detach(every_project), std::back_inserter(lines));
      }
    }
  } catch (const Error& error) {
    throw error.about(source);
  }
  return lines;
}

}  // namespace martsync
