#include "report/json_report.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>

namespace martsync {
namespace {

using Ordered = nlohmann::ordered_json;

/// JSON lets DEL and the C1 controls stand unescaped, but terminals obey them.
std::string with_controls_escaped(std::string_view json) {
  std::string safe;
  safe.reserve(json.size());
  for (std::size_t i = 0; i < json.size(); ++i) {
    const bool is_c1 = json[i] == '\xC2' && static_cast<unsigned char>(json[i + 1]) < 0xA0;
    i += is_c1 ? 1 : 0;
    if (is_c1 || json[i] == '\x7F') {
      safe += fmt::format("\\u{:04x}", static_cast<unsigned char>(json[i]));
    } else {
      safe += json[i];
    }
  }
  return safe;
}

std::string dump(const Ordered& json) {
  return with_controls_escaped(json.dump(2, ' ', false, Ordered::error_handler_t::replace));
}

double to_milliseconds(double seconds) { return std::round(seconds * 1000) / 1000; }

template <typename T>
Ordered or_null(const std::optional<T>& value) {
  return value ? Ordered(*value) : Ordered();
}

Ordered describe(const Error& error) {
  return {{"message", error.message}, {"code", error.code}, {"hint", error.hint}};
}

Ordered describe(const std::optional<Error>& error) { return error ? describe(*error) : Ordered(); }

Ordered describe(const Event& event) { return {{"kind", event.kind}, {"message", event.message}}; }

Ordered describe(const TableVerdict::Sample& sample) {
  return {{"key", sample.key}, {"fault", sample.fault}};
}

Ordered describe(const Finding& finding) {
  return {{"subject", finding.subject},
          {"ok", finding.ok},
          {"message", finding.message},
          {"hint", finding.hint}};
}

template <typename Item>
Ordered describe(const std::vector<Item>& items) {
  Ordered list = Ordered::array();
  for (const Item& item : items) {
    list.push_back(describe(item));
  }
  return list;
}

Ordered describe_table(const TableResult& table) {
  return {{"name", table.name},
          {"target", table.target},
          {"status", table.error ? "failed" : (table.changed ? "synced" : "unchanged")},
          {"method", table.method},
          {"reason", table.reason},
          {"inserted", table.inserted},
          {"updated", table.updated},
          {"deleted", table.deleted},
          {"rows", table.rows},
          {"seconds", to_milliseconds(table.seconds)},
          {"log_bytes", or_null(table.log_bytes)},
          {"notes", table.notes},
          {"events", describe(table.events)},
          {"error", describe(table.error)}};
}

Ordered describe_table(const TablePreview& table) {
  return {{"name", table.name},
          {"target", table.target},
          {"method", table.method},
          {"reason", table.reason},
          {"key", table.key},
          {"notes", table.notes},
          {"events", describe(table.events)},
          {"sql", table.sql},
          {"error", describe(table.error)}};
}

Ordered describe_table(const TableVerdict& table) {
  return {{"name", table.name},
          {"target", table.target},
          {"source_rows", table.source_rows},
          {"warehouse_rows", table.warehouse_rows},
          {"missing", table.missing},
          {"extra", table.extra},
          {"different", table.different},
          {"samples", describe(table.samples)},
          {"equal", table.equal},
          {"repaired", table.repaired},
          {"error", describe(table.error)}};
}

Ordered describe_table(const TableStatus& table) {
  return {
      {"name", table.name},
      {"target", table.target},
      {"state", table.state},
      {"rows", or_null(table.rows)},
      {"last_success", or_null(table.last_success)},
      {"lag_seconds", table.lag_seconds ? Ordered(to_milliseconds(*table.lag_seconds)) : Ordered()},
      {"log_bytes", or_null(table.log_bytes)},
      {"notes", table.notes},
      {"last_error", or_null(table.last_error)}};
}

Ordered describe_table(const TestResult& test) {
  const auto rows = [&](const TextTable& table) {
    Ordered list = Ordered::array();
    for (const TextRow& row : table) {
      Ordered& object = list.emplace_back(Ordered::object());
      for (std::size_t index = 0; index < row.size(); ++index) {
        object[test.columns[index]] = or_null(row[index]);
      }
    }
    return list;
  };
  return {{"name", test.name},
          {"test", test.test},
          {"passed", test.ok()},
          {"failed_step", test.failed_step == 0 ? Ordered() : Ordered(test.failed_step)},
          {"missing", rows(test.missing)},
          {"unexpected", rows(test.unexpected)},
          {"error", describe(test.error)}};
}

template <typename Table>
std::string dump_report(const Report<Table>& report) {
  Ordered tables = Ordered::array();
  for (const Table& table : report.tables) {
    tables.push_back(describe_table(table));
  }
  return dump({{"ok", report.ok()},
               {"seconds", to_milliseconds(report.seconds)},
               {"tables", std::move(tables)},
               {"errors", describe(report.errors)}});
}

}  // namespace

std::string as_json(const Report<TableResult>& report) { return dump_report(report); }
std::string as_json(const Report<TablePreview>& report) { return dump_report(report); }
std::string as_json(const Report<TableVerdict>& report) { return dump_report(report); }
std::string as_json(const Report<TableStatus>& report) { return dump_report(report); }
std::string as_json(const Report<TestResult>& report) { return dump_report(report); }

std::string as_json(const std::vector<Finding>& findings) {
  return dump(
      {{"ok", std::ranges::all_of(findings, &Finding::ok)}, {"checks", describe(findings)}});
}

std::string lines_as_json(const char* name, const std::vector<std::string>& lines) {
  return dump({{"ok", true}, {name, lines}});
}

std::string json_string(std::string_view text) {
  // Setting up the library's writer costs more than a typical cell of a query's result.
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  return std::ranges::all_of(text, is_plain) ? fmt::format("\"{}\"", text) : dump(text);
}

std::optional<std::string> json_document(std::string_view text) {
  if (!Ordered::accept(text)) {
    return std::nullopt;
  }
  std::string line = with_controls_escaped(text);
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  return line;
}

}  // namespace martsync
