#pragma once

#include <mutex>
#include <set>
#include <string>

#include "cli/output.h"
#include "martsync/error.h"
#include "martsync/run_record.h"

namespace martsync::cli {

/// Standard output for results, and standard error for the rest. Any thread may log. A fault on
/// standard error is ignored: there is nowhere left to report it, and the work matters more.
class Console {
 public:
  /// With `logs_json`, each line on standard error is a JSON object.
  explicit Console(bool logs_json);

  /// For the main thread alone.
  Output& out() { return out_; }

  void log(const std::string& line);

  /// Tells of a run that has ended, with its events and errors. As text that is only for a run that
  /// is `unattended`, since a command's result says the same.
  void log_run(const RunRecord& run, bool unattended);

  /// Says nothing if it has shown the same error before.
  void error(const Error& error);

  [[nodiscard]] bool can_show_progress() const { return !logs_json_ && log_.can_redraw(); }
  /// Replaces the line that stays below the log; an empty one removes it. ASCII only.
  void show_progress(std::string line);

 private:
  void write_above_progress(const std::string& text);

  bool logs_json_;
  Output out_;
  std::mutex mutex_;
  Output log_;
  std::string progress_;
  bool progress_drawn_ = false;
  std::set<std::string> errors_shown_;
};

}  // namespace martsync::cli
