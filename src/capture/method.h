#pragma once

#include <cstdint>
#include <string>

#include "connectors/source.h"
#include "load/table_plan.h"

namespace martsync {

/// How a run finds one table's changes, and why.
struct Method {
  enum class Way : std::uint8_t { FirstLoad, Auto, Compare, Cursor, Reload, Log, Trigger };

  Way way = Way::Compare;
  std::string reason;

  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool is_fed() const { return way == Way::Log || way == Way::Trigger; }
};

/// The cheapest way that is exact for this table now. Where that is a feed, the feed has yet to
/// accept the table's position.
Method choose_method(const TablePlan& plan, Snapshot& snapshot, bool full);

inline constexpr const char* unsteady_mask =
    "the condition of a mask can change with no change to the row";
bool has_unsteady_mask(const TablePlan& plan);

/// The column that `changes: cursor` follows; null where the table has none. Throws where the
/// settings do not go together.
const CopiedColumn* cursor_column(const TablePlan& plan);

}  // namespace martsync
