#pragma once

#include <string>

#include "martsync/run_record.h"

namespace martsync::cli {

/// Lines for standard error, each with its newline. A JSON one has `time`, `level` and `message`.
std::string json_log_line(const std::string& message);
std::string json_log_line(const Error& error);

/// A run's events, its errors, and then its sums.
std::string json_log_lines(const RunRecord& run);
std::string text_log_lines(const RunRecord& run);

}  // namespace martsync::cli
