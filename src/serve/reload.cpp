#include "serve/reload.h"

#include "run/commands.h"
#include "run/retry.h"

namespace martsync {
namespace {

/// Only a mistake counts. A source that is down says nothing about the file.
std::optional<Error> mistake_in(ProjectSettings project, const std::vector<std::string>& names,
                                Control& control) {
  for (SourceSettings& source : project.sources) {
    source.retry.attempts = 1;
  }
  const std::optional<Error> failure = failure_of([&] { plan(project, {names}, control); });
  return failure && failure->cause != Error::Cause::Failure ? failure : std::nullopt;
}

}  // namespace

std::vector<std::string> selected_names(const Schedule& schedule) {
  std::vector<std::string> names;
  for (const Mention& name : schedule.select) {
    // verify compares copies with their sources, which models do not have.
    const bool builds = schedule.work != Schedule::Work::Verify && !name.text.ends_with('+');
    names.push_back(name.text + (builds ? "+" : ""));
  }
  return names;
}

void check_schedules(const ProjectSettings& project, Control& control) {
  for (const Schedule& schedule : project.schedules) {
    if (schedule.select.empty()) {
      continue;
    }
    if (const std::optional<Error> mistake =
            mistake_in(project, selected_names(schedule), control)) {
      throw schedule.name.error(mistake->message, mistake->hint);
    }
  }
}

ProjectSettings reread(const ProjectSettings& running, Control& control) {
  ProjectSettings project = ProjectSettings::load(running.file);
  project.provided = running.provided;
  if (project.warehouse.address != running.warehouse.address ||
      project.staging != running.staging || project.serve != running.serve) {
    throw Error::usage("warehouse, staging and serve cannot change while serve runs",
                       "Restart it.");
  }
  if (const std::optional<Error> mistake = mistake_in(project, {}, control)) {
    throw Error(*mistake);
  }
  check_schedules(project, control);
  return project;
}

}  // namespace martsync
