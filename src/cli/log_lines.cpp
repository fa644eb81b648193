#include "cli/log_lines.h"

#include <fmt/format.h>

#include <vector>

#include "cli/display_text.h"
#include "data/names.h"
#include "report/json_report.h"

namespace martsync::cli {
namespace {

/// Names, with values that are JSON already.
using Fields = std::vector<std::pair<const char*, std::string>>;

struct Line {
  const char* level;
  std::string message;
  Fields fields{};
};

std::string line_as_json(const Line& line) {
  std::string text = fmt::format(R"({{"time":"{}","level":"{}","message":{})", to_iso(now()),
                                 line.level, json_string(line.message));
  for (const auto& [name, value] : line.fields) {
    text += fmt::format(R"(,"{}":{})", name, value);
  }
  return text + "}\n";
}

Line line_of(const Error& error) {
  return {"error",
          error.text(),
          {{"step", json_string(error.step)}, {"code", json_string(error.code)}}};
}

std::vector<Line> lines_of(const RunRecord& run) {
  std::vector<Line> lines;
  for (const RunRecord::Table& table : run.tables) {
    for (const Event& event : table.events) {
      lines.push_back({"warning",
                       table.name + ": " + event.message,
                       {{"name", json_string(table.name)}, {"kind", json_string(event.kind)}}});
    }
  }
  for (const RunRecord::Fault& fault : run.faults) {
    lines.emplace_back(line_of(fault.error)).fields.emplace_back("name", json_string(fault.name));
  }
  const RunRecord::Table total = run.total();
  lines.push_back(
      {"info",
       fmt::format("{}: {} in {:.2f}s; {}, {} failed; {} inserted, {} updated, {} deleted",
                   run.schedule.empty() ? run.command : run.schedule, run.outcome(), run.seconds,
                   counted(std::ssize(run.tables), "table"), with_commas(run.failed_count()),
                   with_commas(total.inserted), with_commas(total.updated),
                   with_commas(total.deleted)),
       {{"command", json_string(run.command)},
        {"schedule", json_string(run.schedule)},
        {"outcome", json_string(run.outcome())},
        {"seconds", fmt::format("{:.3f}", run.seconds)},
        {"tables", std::to_string(run.tables.size())},
        {"failed", std::to_string(run.failed_count())},
        {"inserted", std::to_string(total.inserted)},
        {"updated", std::to_string(total.updated)},
        {"deleted", std::to_string(total.deleted)}}});
  return lines;
}

}  // namespace

std::string json_log_line(const std::string& message) {
  return line_as_json(Line{"info", message});
}

std::string json_log_line(const Error& error) { return line_as_json(line_of(error)); }

std::string json_log_lines(const RunRecord& run) {
  std::string text;
  for (Line& line : lines_of(run)) {
    line.fields.emplace_back("run_id", std::to_string(run.id));
    text += line_as_json(line);
  }
  return text;
}

std::string text_log_lines(const RunRecord& run) {
  std::string text;
  for (const Line& line : lines_of(run)) {
    text += fmt::format("{} {}: {}\n", to_iso(now()), line.level, printable(line.message));
  }
  return text;
}

}  // namespace martsync::cli
