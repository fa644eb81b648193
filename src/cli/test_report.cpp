#include <fmt/format.h>

#include "cli/display_text.h"
#include "cli/grid.h"
#include "cli/text_report.h"

namespace martsync::cli {
namespace {

void print_difference(Output& out, const TestResult& test) {
  out.line(out.paint(
      Style::Dim,
      printable(test.place) + (test.steps > 1 ? fmt::format(", step {}", test.failed_step) : "")));
  std::vector<Grid::Column> columns{{""}};
  for (const std::string& name : test.columns) {
    columns.push_back({name});
  }
  Grid grid(out, columns);
  const auto add = [&](const TextTable& rows, const char* label, Style style) {
    for (const TextRow& row : rows) {
      Grid::Row cells{{label, style}};
      for (const std::optional<std::string>& cell : row) {
        cells.push_back({cell.value_or("NULL"), cell ? Style::Plain : Style::Dim});
      }
      grid.add(std::move(cells));
    }
  };
  add(test.missing, "- expected", Style::Red);
  add(test.unexpected, "+ found", Style::Green);
  grid.print();
  out.line();
}

}  // namespace

void print_text(Output& out, const Report<TestResult>& report) {
  if (report.tables.empty()) {
    out.line("No tests. A model lists its own under tests:.");
    return;
  }
  for (const TestResult& test : report.tables) {
    out.line((test.ok() ? out.paint(Style::Green, "ok    ") : out.paint(Style::Red, "FAIL  ")) +
             printable(test.name + ": " + test.test));
    if (test.failed_step > 0) {
      print_difference(out, test);
    }
  }
  const auto passed = std::ranges::count_if(report.tables, &TestResult::ok);
  out.line();
  out.line(out.paint(report.ok() ? Style::Green : Style::Red,
                     fmt::format("{} of {} passed in {:.2f}s.", passed,
                                 counted(std::ssize(report.tables), "test"), report.seconds)));
}

}  // namespace martsync::cli
