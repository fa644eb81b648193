#include "cli/text_report.h"

#include <fmt/format.h>

#include <map>
#include <span>

#include "cli/display_text.h"
#include "cli/grid.h"
#include "data/names.h"

namespace martsync::cli {
namespace {

constexpr Grid::Align right = Grid::Align::Right;

Grid::Cell figure(std::int64_t count, Style style = Style::Plain) {
  return {with_commas(count), count == 0 ? Style::Dim : style};
}

void print_remark(Output& out, const std::string& label, Style style, const std::string& text) {
  out.line(out.paint(style, printable(label) + ":") + " " + printable(text));
}

std::string about(const TableReport& table, const std::string& text) {
  return text.starts_with(table.name + ":") ? text : table.name + ": " + text;
}

template <typename Table>
std::string failures(const Report<Table>& report) {
  const auto failed =
      std::ranges::count_if(report.tables, [](const Table& t) { return t.error.has_value(); });
  if (failed > 0) {
    return " " + counted(failed, "table") + " failed.";
  }
  return report.errors.empty() ? "" : " " + counted(std::ssize(report.errors), "error") + ".";
}

template <typename Table>
void print_summary(Output& out, const Report<Table>& report, const std::string& summary) {
  out.line();
  out.line(out.paint(report.ok() ? Style::Green : Style::Plain, summary) +
           out.paint(Style::Red, failures(report)));
}

/// Says so when there are no tables, unless an error will say why.
template <typename Table>
bool has_tables(Output& out, const Report<Table>& report) {
  if (report.tables.empty() && report.errors.empty()) {
    out.line("No tables.");
  }
  return !report.tables.empty();
}

bool is_unchanged(const TableResult& table) { return table.ok() && !table.changed; }

Grid::Row result_row(const TableResult& table) {
  if (!table.ok()) {
    return {{table.name}, {"failed", Style::Red}};
  }
  const Style style = table.changed ? Style::Plain : Style::Dim;
  return {{table.name, style},
          {table.changed ? table.method : "unchanged", style},
          figure(table.inserted, Style::Green),
          figure(table.updated, Style::Cyan),
          figure(table.deleted, Style::Yellow),
          {with_commas(table.rows), style},
          {fmt::format("{:.2f}", table.seconds), style}};
}

void print_results(Output& out, std::span<const TableResult> tables) {
  constexpr std::ptrdiff_t longest_unfolded = 5;
  Grid grid(out, {{"table"},
                  {"how"},
                  {"inserted", right},
                  {"updated", right},
                  {"deleted", right},
                  {"rows", right},
                  {"seconds", right}});
  while (!tables.empty()) {
    const std::ptrdiff_t run = std::ranges::find_if_not(tables, is_unchanged) - tables.begin();
    const bool folds = out.is_terminal() && run > longest_unfolded;
    if (folds) {
      grid.add({{"(" + counted(run, "table") + ")", Style::Dim}, {"unchanged", Style::Dim}});
    } else {
      grid.add(result_row(tables.front()));
    }
    tables = tables.subspan(folds ? run : 1);
  }
  grid.print();
}

void print_remarks(Output& out, const std::vector<TableResult>& tables) {
  if (std::ranges::any_of(tables,
                          [](const auto& t) { return !t.events.empty() || !t.notes.empty(); })) {
    out.line();
  }
  for (const TableResult& table : tables) {
    for (const Event& event : table.events) {
      print_remark(out, event.kind, Style::Yellow, about(table, event.message));
    }
    for (const std::string& note : table.notes) {
      print_remark(out, "note", Style::Cyan, about(table, note));
    }
  }
}

void print_preview(Output& out, const TablePreview& table) {
  const bool moves = !table.target.empty() && table.target != table.name;
  out.line(out.paint(Style::Bold, printable(table.name)) +
           (moves ? " -> " + printable(table.target) : ""));
  const auto detail = [&](const std::string& label, Style style, const std::string& text) {
    out.line("  " + out.paint(style, fmt::format("{:<6}", printable(label))) + " " +
             printable_lines(text, "         "));
  };
  if (table.ok()) {
    detail("how", Style::Dim, table.method + (table.reason.empty() ? "" : ": " + table.reason));
    detail("key", Style::Dim,
           table.key.empty() ? "none" : fmt::format("{}", fmt::join(table.key, ", ")));
  } else {
    detail("fails", Style::Red, "see its error");
  }
  for (const Event& event : table.events) {
    detail(event.kind, Style::Yellow, event.message);
  }
  for (const std::string& note : table.notes) {
    detail("note", Style::Cyan, note);
  }
  for (const std::string& sql : table.sql) {
    detail("sql", Style::Dim, sql);
  }
}

Grid::Row verdict_row(const TableVerdict& table) {
  if (table.error) {
    return {{table.name}, {"failed", Style::Red}};
  }
  return {{table.name},
          table.repaired ? Grid::Cell{"repaired", Style::Yellow}
          : table.equal  ? Grid::Cell{"equal", Style::Green}
                         : Grid::Cell{"differs", Style::Red},
          figure(table.source_rows),
          figure(table.warehouse_rows),
          figure(table.missing, Style::Red),
          figure(table.extra, Style::Red),
          figure(table.different, Style::Red)};
}

}  // namespace

void print_text(Output& out, const Report<TableResult>& report) {
  if (!has_tables(out, report)) {
    return;
  }
  print_results(out, report.tables);
  print_remarks(out, report.tables);
  TableResult sum;
  std::int64_t done = 0;
  for (const TableResult& table : report.tables) {
    if (table.ok()) {
      ++done;
      sum.inserted += table.inserted;
      sum.updated += table.updated;
      sum.deleted += table.deleted;
      sum.changed = sum.changed || table.changed;
    }
  }
  const std::string changes =
      sum.changed ? fmt::format("{} inserted, {} updated, {} deleted", with_commas(sum.inserted),
                                with_commas(sum.updated), with_commas(sum.deleted))
                  : "nothing changed";
  print_summary(
      out, report,
      fmt::format("{} done in {:.2f}s: {}.", counted(done, "table"), report.seconds, changes));
}

void print_text(Output& out, const Report<TablePreview>& report) {
  if (!has_tables(out, report)) {
    return;
  }
  for (const TablePreview& table : report.tables) {
    print_preview(out, table);
  }
  print_summary(out, report,
                counted(std::ssize(report.tables), "table") + " planned. Nothing was changed.");
}

void print_text(Output& out, const Report<TableVerdict>& report) {
  if (!has_tables(out, report)) {
    return;
  }
  Grid grid(out, {{"table"},
                  {"result"},
                  {"source", right},
                  {"warehouse", right},
                  {"missing", right},
                  {"extra", right},
                  {"different", right}});
  std::int64_t equal = 0;
  std::int64_t repaired = 0;
  bool differs = false;
  for (const TableVerdict& table : report.tables) {
    grid.add(verdict_row(table));
    equal += table.ok() && !table.repaired ? 1 : 0;
    repaired += table.ok() && table.repaired ? 1 : 0;
    differs = differs || (!table.error && !table.ok());
  }
  grid.print();
  for (const TableVerdict& table : report.tables) {
    if (!table.samples.empty()) {
      out.line();
    }
    for (const TableVerdict::Sample& sample : table.samples) {
      print_remark(out, sample.fault, Style::Yellow, table.name + ": " + sample.key);
    }
  }
  print_summary(out, report,
                fmt::format("{} of {} equal{} in {:.2f}s.{}", with_commas(equal),
                            counted(std::ssize(report.tables), "table"),
                            repaired > 0 ? " and " + with_commas(repaired) + " repaired" : "",
                            report.seconds, differs ? " verify --repair mends what differs." : ""));
}

void print_text(Output& out, const Report<TableStatus>& report) {
  if (!has_tables(out, report)) {
    return;
  }
  Grid grid(
      out,
      {{"table"}, {"state"}, {"rows", right}, {"last success"}, {"lag", right}, {"last error"}});
  std::map<std::string, std::int64_t> held;
  for (const TableStatus& table : report.tables) {
    const Style style = table.state == "ok"       ? Style::Green
                        : table.state == "failed" ? Style::Red
                                                  : Style::Yellow;
    grid.add({{table.name},
              {table.state, style},
              {table.rows ? with_commas(*table.rows) : "-"},
              {table.last_success.value_or("-")},
              {table.lag_seconds ? rough_duration(*table.lag_seconds) : "-"},
              {table.last_error.value_or("")}});
    if (table.log_bytes) {
      held[table.name.substr(0, table.name.find('.'))] = *table.log_bytes;
    }
  }
  grid.print();
  for (const auto& [source, bytes] : held) {
    out.line(fmt::format("{} holds {:.1f} MB of log for this warehouse.", printable(source),
                         static_cast<double>(bytes) / (1 << 20)));
  }
  for (const TableStatus& table : report.tables) {
    for (const std::string& note : table.notes) {
      print_remark(out, "note", Style::Cyan, about(table, note));
    }
  }
}

void print_text(Output& out, const std::vector<Finding>& findings) {
  for (const Finding& finding : findings) {
    const std::string subject = finding.subject + ":";
    out.line((finding.ok ? out.paint(Style::Green, "ok    ") : out.paint(Style::Red, "FAIL  ")) +
             (finding.message.starts_with(subject) ? "" : printable(subject) + " ") +
             printable_lines(finding.message, "      "));
    if (!finding.hint.empty()) {
      out.line("      " + printable_lines(finding.hint, "      "));
    }
  }
  const auto failed = std::ranges::count(findings, false, &Finding::ok);
  out.line();
  out.line(failed == 0 ? out.paint(Style::Green, "Ready to sync.")
                       : out.paint(Style::Red, counted(failed, "problem") + " to mend."));
}

}  // namespace martsync::cli
