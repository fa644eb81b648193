#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "martsync/error.h"
#include "martsync/event.h"
#include "martsync/instant.h"

namespace martsync {

/// One run, as the run log and the alerts know it.
struct RunRecord {
  struct Table {
    std::string name;
    std::string source;
    /// "synced", "unchanged" or "failed"; of a verify, "equal", "differs" or "repaired".
    std::string outcome;
    std::string method{};
    std::int64_t inserted = 0;
    std::int64_t updated = 0;
    std::int64_t deleted = 0;
    std::optional<std::int64_t> rows{};
    double seconds = 0;
    std::optional<double> lag_seconds{};  ///< The age of the copy when the run ended.
    std::optional<std::int64_t> log_bytes{};
    std::vector<Event> events{};
  };
  struct Fault {
    enum class Of : std::uint8_t { Table, Source, Warehouse, Project };
    Of of;
    std::string name;  ///< The table's or the source's; else "warehouse" or "project".
    Error error{""};
  };

  std::int64_t id = 0;  ///< When it started, in microseconds since 1970.
  std::string command;  ///< "sync", "reload", "verify", "repair", "rollback" or "follow".
  std::string schedule{};
  bool covers_everything = false;
  double seconds = 0;
  std::int64_t batches = 0;  ///< How many it sums, if it is not one run.
  bool interrupted = false;
  std::vector<Table> tables{};
  std::vector<Fault> faults{};

  [[nodiscard]] Instant started_at() const { return Instant(std::chrono::microseconds(id)); }
  [[nodiscard]] Instant ended_at() const;
  /// "ok", "failed" or "interrupted".
  [[nodiscard]] std::string outcome() const;
  /// The sums of its tables' counts, and the greatest lag.
  [[nodiscard]] Table total() const;
  [[nodiscard]] std::int64_t changed_count() const;
  [[nodiscard]] std::int64_t failed_count() const;
};

}  // namespace martsync
