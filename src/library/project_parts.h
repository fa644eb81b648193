#pragma once

#include "library/progress_ticker.h"
#include "martsync/project.h"
#include "run/journal.h"
#include "run/shared_warehouse.h"

namespace martsync {

/// What lasts from one of a project's commands to the next.
class Project::Parts {
 public:
  Parts(ProjectSettings read, Observer given);

  /// The result of `work`, whose progress the observer is told of.
  template <typename Work>
  auto watched(const Work& work) {
    const ProgressTicker ticker(control.progress, observer.progress);
    return work();
  }

  ProjectSettings settings;
  const Observer observer;
  Cancellation own_cancellation;
  Control control;
  SharedWarehouse warehouse;
  Journal journal;  ///< It also sends each run's alerts and lineage.
};

}  // namespace martsync
