#include "cli/console.h"

#include <unistd.h>

#include "cli/display_text.h"
#include "cli/log_lines.h"

namespace martsync::cli {

Console::Console(bool logs_json)
    : logs_json_(logs_json),
      out_(STDOUT_FILENO, "standard output"),
      log_(STDERR_FILENO, "standard error") {}

void Console::log(const std::string& line) {
  const std::scoped_lock lock(mutex_);
  write_above_progress(logs_json_ ? json_log_line(line)
                                  : log_.paint(Style::Dim, printable(line)) + "\n");
}

void Console::log_run(const RunRecord& run, bool unattended) {
  const std::scoped_lock lock(mutex_);
  if (logs_json_) {
    write_above_progress(json_log_lines(run));
  } else if (unattended) {
    write_above_progress(text_log_lines(run));
  }
  if (logs_json_ && !unattended) {
    for (const RunRecord::Fault& fault : run.faults) {
      errors_shown_.insert(fault.error.text());
    }
  }
}

void Console::error(const Error& error) {
  const std::scoped_lock lock(mutex_);
  if (errors_shown_.insert(error.text()).second) {
    write_above_progress(logs_json_ ? json_log_line(error)
                                    : log_.paint(Style::Red, "error:") + " " +
                                          printable_lines(error.text(), "       ") + "\n");
  }
}

void Console::show_progress(std::string line) {
  const std::scoped_lock lock(mutex_);
  progress_ = std::move(line);
  write_above_progress("");
}

void Console::write_above_progress(const std::string& text) {
  const std::string erase = progress_drawn_ ? "\r\x1b[K" : "";
  progress_drawn_ = !progress_.empty();
  // A line that wraps could not be erased.
  const std::string progress = progress_drawn_ ? progress_.substr(0, log_.columns() - 1) : "";
  try {
    log_.write(erase + text + log_.paint(Style::Cyan, progress));
    log_.flush();
  } catch (const std::exception&) {
    progress_drawn_ = false;
  }
}

}  // namespace martsync::cli
