#include "cli/progress_line.h"

#include <fmt/format.h>

#include "cli/display_text.h"
#include "data/names.h"

namespace martsync::cli {
namespace {

std::string bar(double share) {
  constexpr std::size_t width = 10;
  const auto filled = static_cast<std::size_t>(share * width);
  return fmt::format("[{}>{}] ", std::string(filled, '='), std::string(width - filled - 1, ' '));
}

}  // namespace

std::string progress_line(const Progress& progress, bool stopping) {
  if (progress.finished) {
    return "";
  }
  if (stopping) {
    return "Stopping. Press Ctrl-C again to quit at once.";
  }
  const double seconds = progress.seconds;
  const std::int64_t tables = progress.tables_total;
  const std::int64_t rows = progress.rows_read;
  const std::int64_t expected = progress.rows_expected;
  if (tables == 0 && rows == 0) {
    return "Connecting, " + rough_duration(seconds);
  }
  const double rate = static_cast<double>(rows) / seconds;
  const std::string figures =
      fmt::format("{}/{} tables, {}, {} rows/s, ", progress.tables_done, tables,
                  counted(rows, "row"), with_commas(static_cast<long long>(rate)));
  if (rows == 0 || rows >= expected) {
    return figures + rough_duration(seconds) + " so far";
  }
  return bar(static_cast<double>(rows) / static_cast<double>(expected)) + figures +
         rough_duration(static_cast<double>(expected - rows) / rate) + " left";
}

}  // namespace martsync::cli
