#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "martsync/cancellation.h"
#include "martsync/run_record.h"

namespace martsync {

/// How far one command has come.
struct Progress {
  std::int64_t rows_read = 0;
  std::int64_t rows_expected = 0;  ///< An estimate; it grows as the run learns more.
  std::int64_t tables_done = 0;
  std::int64_t tables_total = 0;
  double seconds = 0;
  bool finished = false;  ///< This is the command's last word, whether or not it succeeded.
};

/// How a caller watches a project's commands and stops them. Any part may be left empty.
/// No callback may throw, or call the project.
struct Observer {
  /// One line for each step worth a log. It is called from several threads at once.
  std::function<void(const std::string&)> log{};
  /// Ten times a second from another thread, and once at the end. Not for `follow` or `serve`.
  std::function<void(const Progress&)> progress{};
  /// Each run, as the run log has it.
  std::function<void(const RunRecord&)> run_ended{};
  /// Outlives the project. While it is requested, every command stops with nothing half written.
  Cancellation* cancellation = nullptr;
};

}  // namespace martsync
