#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "martsync/run_record.h"
#include "run/commands.h"

namespace martsync {

/// A run that has ended, and been written to the run log if that could be.
struct EndedRun {
  RunRecord record;
  /// How every table stands after it. Only where the project has alerts and the warehouse answers.
  std::optional<std::vector<TableStatus>> statuses{};
};

/// Runs commands and keeps the run log of them, on the thread that writes the warehouse.
/// `control.shared` must be set. A run that cannot be written waits in a local file for the next
/// that can. Nothing here fails a command.
class Journal {
 public:
  /// `ended` is told of each run, also of one that throws.
  Journal(Control& control, std::function<void(const EndedRun&)> ended)
      : control_(control), ended_(std::move(ended)) {}

  /// As in commands.h. `schedule` names what started the run, if no person did.
  Report<TableResult> sync(const ProjectSettings& project, const SyncOptions& options,
                           const std::string& schedule = {});
  Report<TableVerdict> verify(const ProjectSettings& project, const VerifyOptions& options,
                              const std::string& schedule = {});
  Report<TableResult> push(const ProjectSettings& project, const std::string& name,
                           const std::filesystem::path& file, const std::string& file_name);
  Report<TableResult> rollback(const ProjectSettings& project, const std::string& name);

  /// Runs one of many small batches, which the log gets summed as one run of `command` a minute.
  /// A batch with no tables and no errors adds nothing. One that fails in a new way, has events or
  /// mends a failure ends the sum at once. Call it often, or else `flush`.
  Report<TableResult> batch(const ProjectSettings& project, const std::string& command,
                            const std::function<Report<TableResult>()>& work);
  /// Ends the sums that are a minute old; with `all`, every one.
  void flush(const ProjectSettings& project, bool all);

 private:
  struct Sum {
    std::optional<RunRecord> open;
    std::set<std::string> failing;  ///< The names that the last word on was a failure.
  };

  template <typename Work>
  auto record(const ProjectSettings& project, RunRecord run, bool writes, const Work& work);
  EndedRun end(const ProjectSettings& project, RunRecord run, bool writes);
  void write(const ProjectSettings& project, EndedRun& ended);
  void end_sum(const ProjectSettings& project, Sum& sum);
  std::int64_t new_id();

  Control& control_;
  std::function<void(const EndedRun&)> ended_;
  std::map<std::string, Sum> sums_;
  std::int64_t last_id_ = 0;
};

}  // namespace martsync
