#include "library/project_parts.h"
#include "run/follower.h"

namespace martsync {

void Project::follow(const std::function<void(const Report<TableResult>&)>& on_batch) {
  constexpr std::chrono::milliseconds longest_pause{100};
  Journal& journal = parts_->journal;
  std::optional<SharedWarehouse::Keeping> keeping;
  std::optional<Follower> follower(std::in_place, settings(), parts_->control);
  if (!follower->has_work()) {
    throw Error::usage("the project has nothing to follow",
                       "Give a table changes: log or changes: trigger.");
  }
  while (!parts_->control.cancellation.requested()) {
    if (!keeping) {
      keeping.emplace(parts_->warehouse);
    }
    const Report<TableResult> batch =
        journal.batch(settings(), "follow", [&] { return follower->step(); });
    if (on_batch && !(batch.tables.empty() && batch.errors.empty())) {
      on_batch(batch);
    }
    journal.flush(settings(), false);
    const std::chrono::milliseconds pause = std::min(follower->patience(), longest_pause);
    if (pause == longest_pause) {
      keeping.reset();
    }
    std::this_thread::sleep_for(pause);
  }
  follower.reset();
  journal.flush(settings(), true);
}

}  // namespace martsync
