#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>

#include "martsync/cancellation.h"

namespace martsync {

class SharedWarehouse;

/// Counters that a run raises and that any thread may read meanwhile.
struct Counters {
  void reset() { rows_read = rows_expected = tables_done = tables_total = 0; }

  std::atomic<std::int64_t> rows_read{0};
  std::atomic<std::int64_t> rows_expected{0};  ///< An estimate; it grows as the run learns more.
  std::atomic<std::int64_t> tables_done{0};
  std::atomic<std::int64_t> tables_total{0};
};

/// What a caller uses to watch a command and to stop it.
struct Control {
  Cancellation& cancellation;
  Counters progress{};
  /// Gets one line for each step worth a log. It is called from several threads at once.
  std::function<void(const std::string&)> log = [](const std::string&) {};

  /// Where set, commands borrow the warehouse from it instead of opening their own.
  SharedWarehouse* shared = nullptr;
  /// The run that events are logged under; 0 for none.
  std::atomic<std::int64_t> run_id{0};
};

}  // namespace martsync
