#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "load/drift.h"

namespace martsync {

/// What a run will make of one table, before any row is read.
struct TablePlan {
  TableRequest request;
  Shape shape;
  std::optional<TableState> before{};  ///< Only where martsync has filled the table.
  /// The state once the alterations are made. What describes the rows is as it was, until they are
  /// written.
  TableState state{};
  std::string fingerprint{};  ///< Of everything that decides which rows and values the copy has.

  Target copy{};
  std::optional<Target> history{};
  /// Kept copies, tombstones, and a history that is switched off: they only follow the shape.
  std::vector<Target> followers{};
  /// What the project asks for. A table that is still local gets it through `distribute`.
  Distribution distribution{};
  bool renames_columns = false;
  std::vector<std::vector<std::string>>
      indexes{};                             ///< Those that the project asks for, by staged names.
  std::vector<ReferenceState> references{};  ///< Planned once every table of the run is.
  std::vector<Cleaning>
      cleanings{};  ///< If there are any, they come first and the rest is planned again.

  std::vector<Event> events{};         ///< They are logged with the commit that makes them true.
  std::vector<Event> logged_events{};  ///< Those that the run log has already.
  std::vector<std::string> notes{};

  [[nodiscard]] TableDefinition& definition() { return state.definition.value(); }
  [[nodiscard]] const TableDefinition& definition() const { return state.definition.value(); }
  /// The copy, its history and its followers.
  [[nodiscard]] std::vector<const Target*> targets() const;
  [[nodiscard]] bool alters() const;
  /// The `where` setting as a condition; may be empty.
  [[nodiscard]] std::string filter() const;
  [[nodiscard]] bool has_masks() const;
};

struct PlanOptions {
  const States& states;
  std::map<std::string, Type> widened{};  ///< What this run has learnt, on top of the state.
  bool relay = false;
  bool accept_columns = false;
};

/// Throws where the table cannot be synced as the project asks.
TablePlan plan_table(LoadContext& context, const TableRequest& request, const PlanOptions& options);

/// martsync never overwrites a table that it did not make, unless it is empty or the user says so.
/// Throws unless it may write this one.
void check_ownership(LoadContext& context, const TableRequest& request, const TableName& table,
                     bool ours);

/// Spreads the copy and its history if they are local and the project wants otherwise, and commits
/// that. True if it did, so that the table must be planned again.
bool distribute(LoadContext& context, const TablePlan& plan);

/// The state of the same source table under another target; null if there is none.
const TableState* former_state(const TableRequest& request, const States& states);

}  // namespace martsync
