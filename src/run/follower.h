#pragma once

#include <chrono>
#include <deque>

#include "run/followed_source.h"

namespace martsync {

/// Keeps the tables with `changes: log` or `trigger`, and all that is built from them, in step with
/// their sources without end. It is for the one thread that writes the warehouse. While it
/// lives, no other command can read its feeds.
class Follower {
 public:
  /// `control` outlives it. It connects to nothing before the first step.
  Follower(const ProjectSettings& project, Control& control);

  /// Whether any table may ask to be followed.
  [[nodiscard]] bool has_work() const { return !sources_.empty(); }

  /// Publishes one batch of each source that has changes. It throws nothing: a fault is in the
  /// report, and a later step tries again. Once it is idle, it lets go of the warehouse.
  Report<TableResult> step();
  /// How long the next step can wait: not at all after a batch, and longer as it stays quiet.
  [[nodiscard]] std::chrono::milliseconds patience() const;

 private:
  std::deque<FollowedSource> sources_;
  std::chrono::steady_clock::time_point last_work_{};
};

}  // namespace martsync
