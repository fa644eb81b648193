#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "martsync/error.h"
#include "martsync/event.h"
#include "martsync/instant.h"
#include "martsync/table_name.h"
#include "martsync/text_table.h"

namespace martsync {

/// What a command found for each table, and the failures that belong to no one table.
template <typename Table>
struct Report {
  std::vector<Table> tables;
  std::vector<Error> errors;
  double seconds = 0;

  [[nodiscard]] bool ok() const {
    return errors.empty() && std::ranges::all_of(tables, [](const Table& t) { return t.ok(); });
  }
};

/// What every report says of a table. An error's message starts with the table's name.
struct TableReport {
  std::string name;    ///< In the project: shop.orders
  std::string target;  ///< In the warehouse, unquoted.
  std::optional<Error> error;

  [[nodiscard]] bool ok() const { return !error; }
};

/// How a table's changes are found, and what else its owner should know.
struct TableApproach : TableReport {
  std::string method;  ///< "first load", "auto", "compare", "cursor", "reload" or "rollback".
  std::string reason;
  std::vector<std::string> notes;
  std::vector<Event> events;
};

struct TablePreview : TableApproach {
  std::vector<std::string> key;
  std::vector<std::string> sql;  ///< The schema changes and hooks that a sync would run.
};

struct TableResult : TableApproach {
  std::int64_t inserted = 0;
  std::int64_t updated = 0;
  std::int64_t deleted = 0;
  std::int64_t rows = 0;  ///< Live rows in the copy afterwards.
  double seconds = 0;
  bool changed = false;  ///< The copy was written.
  /// The target as SQL that works in `martsync query` and in the warehouse's own clients.
  std::string sql_name;
  TableName table;     ///< The target.
  std::string source;  ///< The source's name in the project.
  /// With `changes: log` or `trigger`: how much log its source holds for us, for all its tables.
  std::optional<std::int64_t> log_bytes;
};

struct TableStatus : TableReport {
  std::string state;  ///< "ok", "stale", "behind", "failed", "never synced" or "no longer synced".
  std::optional<std::int64_t> rows;
  std::optional<std::string> last_success;  ///< ISO 8601 in UTC.
  std::optional<double> lag_seconds;        ///< The age of the source instant that the copy shows.
  std::optional<std::string> last_error;
  std::optional<std::int64_t> log_bytes;  ///< As in TableResult, if the source answers.
  std::vector<std::string> notes{};

  std::string source{};
  std::optional<Instant> synced_at{};
  std::optional<std::chrono::milliseconds> freshness{};
  std::vector<std::string> owners{};

  /// When it gets, or got, older than its freshness. Never for a table that is not synced.
  [[nodiscard]] std::optional<Instant> stale_at() const {
    return synced_at && freshness ? std::optional(*synced_at + *freshness) : std::nullopt;
  }
};

/// One of a model's tests. `error` is why it could not run.
struct TestResult : TableReport {
  std::string test;
  std::string place;            ///< In the project file.
  std::size_t failed_step = 0;  ///< From 1; 0 if none has failed.
  std::size_t steps = 0;
  std::vector<std::string> columns;
  TextTable missing;  ///< Rows that were expected, and that the model lacks.
  TextTable unexpected;

  [[nodiscard]] bool ok() const { return !error && failed_step == 0; }
};

struct TableVerdict : TableReport {
  /// A row that differs, named by its key (or by its values, where there is no key).
  struct Sample {
    std::string key;
    std::string fault;  ///< "missing", "extra" or "different"
  };
  std::int64_t source_rows = 0;
  std::int64_t warehouse_rows = 0;
  std::int64_t missing = 0;    ///< In the source only.
  std::int64_t extra = 0;      ///< In the warehouse only.
  std::int64_t different = 0;  ///< In both, with other values.
  std::vector<Sample> samples;
  bool equal = false;
  bool repaired = false;

  [[nodiscard]] bool ok() const { return !error && (equal || repaired); }
};

}  // namespace martsync
