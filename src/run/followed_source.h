#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "run/source_sync.h"

namespace martsync {

/// Follows one source. It starts with an ordinary sync of the tables that follow a feed, and goes
/// on in batches for as long as nothing but their rows changes. Anything else starts it again.
class FollowedSource {
 public:
  FollowedSource(const ProjectSettings& project, std::string name, Control& control);

  /// Does what is due, waiting for nothing, and adds to `report`. False if there was nothing.
  bool advance(Report<TableResult>& report);

 private:
  using Clock = std::chrono::steady_clock;

  void start(Report<TableResult>& report);
  bool go_on(Report<TableResult>& report);
  void batch(bool saves_all, Report<TableResult>& report);
  [[nodiscard]] bool has_written_lake(std::span<const TableResult> results) const;
  /// Starts again after a wait that grows with each setback.
  void pause();
  /// Lets go of everything.
  void start_again();
  /// Lets go of the warehouse.
  void rest();

  ProjectSettings
      project_;  ///< With no retries: the waiting is done here, and holds up no other source.
  std::string name_;
  Control& control_;

  std::unique_ptr<Run> run_;
  std::unique_ptr<Feeds> feeds_;
  std::optional<Survey> survey_;  ///< Its chosen tables are those that are in step.
  std::unique_ptr<SourceSync> sync_;

  Clock::time_point starts_at_{};  ///< The next time.
  Clock::time_point saved_at_{};   ///< When every table's position was last committed.
  Clock::time_point worked_at_{};
  Clock::time_point next_batch_at_{};
  bool has_unsaved_ = false;
  int setbacks_ = 0;        ///< Since it last got as far as saving every position.
  int failing_starts_ = 0;  ///< In a row, that left some table failing.
};

}  // namespace martsync
