#pragma once

#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/text_report.h"
#include "martsync/project.h"
#include "report/json_report.h"

namespace martsync::cli {

/// What a command works with.
struct Invocation {
  const Arguments& arguments;
  Console& console;
  Cancellation& cancellation;

  [[nodiscard]] Output& out() const { return console.out(); }
  [[nodiscard]] bool wants_json() const { return arguments.format == Format::Json; }

  /// The project that `--from` and `--to` stand for, or else the one in the project file.
  [[nodiscard]] Project project() const;

  /// Writes a result in the chosen format, and then its errors. True if all went well.
  template <typename Table>
  [[nodiscard]] bool show(const Report<Table>& report) const {
    std::exception_ptr failed_write;
    try {
      if (wants_json()) {
        out().line(as_json(report));
      } else {
        print_text(out(), report);
      }
      out().flush();
    } catch (const std::exception&) {
      failed_write = std::current_exception();
    }
    for (const Table& table : report.tables) {
      if (table.error) {
        console.error(*table.error);
      }
    }
    for (const Error& error : report.errors) {
      console.error(error);
    }
    if (failed_write) {
      std::rethrow_exception(failed_write);
    }
    return report.ok();
  }
};

/// Runs the command. True if all went well; throws an Error if it cannot start.
bool run_command(const Invocation& call);

}  // namespace martsync::cli
