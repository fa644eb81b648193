#pragma once

#include <optional>
#include <string>
#include <vector>

#include "load/change_set.h"
#include "load/table_plan.h"

namespace martsync {

/// One table on its way through a run: its plan, and the changes that wait to be published.
struct TableLoad {
  TableLoad(LoadContext& context, TablePlan planned)
      : plan(std::move(planned)), staging(context, plan.request.target, plan.copy.distribution) {}

  TablePlan plan;
  Staging staging;
  ChangeSet changes;
  ChangeSet history_changes;
  std::vector<std::string> statements;  ///< They follow the changes, and alter no live row.
  std::string position;
  std::int64_t source_rows = 0;
  bool keeps_copy = false;      ///< It is a reload, so the table is kept as it was.
  bool needs_all_rows = false;  ///< Its history or its lake has yet to get the rows that are there.
  bool changes_are_read = true;  ///< By a model or a verdict, so they must be in scratch tables.
  std::optional<std::int64_t> counted_rows;  ///< The copy's live ones, if they were counted ahead.
  bool restores_copy = false;                ///< It is a rollback.
  std::optional<Instant>
      shows_time;  ///< The source instant of its rows, where that is not this run's.

  bool published = false;
  std::optional<Error> error;
  double seconds = 0;

  /// The state to commit with the changes.
  [[nodiscard]] TableState final_state(Instant instant) const;
};

/// Makes the table's lake, if it has one, the last of its definition's. True if that lake has yet
/// to get the table's rows.
bool open_lake(TablePlan& plan);

}  // namespace martsync
