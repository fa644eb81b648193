#pragma once

#include <cstdint>
#include <string>

#include "martsync/table_name.h"

namespace martsync {

/// Where a warehouse of many machines keeps a table's rows.
struct Distribution {
  enum class Way : std::uint8_t {
    Local,       ///< On the machine that martsync connects to, as in any other warehouse.
    Sharded,     ///< Each row on one machine, which `column` picks.
    Replicated,  ///< Every row on every machine.
  };

  Way way = Way::Local;
  std::string column{};
  /// A table that is made with this distribution keeps each value of `column` where this one does,
  /// if it exists and has that type there.
  TableName beside{};
  /// Sharded tables of one group keep equal values together. Empty for a table yet to be made.
  std::string group{};

  [[nodiscard]] bool is_local() const { return way == Way::Local; }
};

}  // namespace martsync
