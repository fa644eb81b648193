#pragma once

#include <string>
#include <vector>

#include "load/table_plan.h"
#include "model/graph.h"

namespace martsync {

/// What lets any client of the warehouse write a push table with plain SQL: it keeps one row for
/// each key, and the history and the entities that the table feeds, in the writer's transaction.
class DirectWrites {
 public:
  /// The table has the shape that `plan` asks for.
  DirectWrites(LoadContext& context, Session& session, const ProjectSettings& project,
               const Graph& graph, const States& states, const TablePlan& plan);

  /// Why the table takes none; empty if it does, or if the warehouse has no such clients.
  static std::string why_refused(const TablePlan& plan);

  /// Whether the warehouse has what this table and these entities call for, or needs nothing.
  [[nodiscard]] bool are_in_place() const;
  /// Commits, and returns the table's state as it saved it. The session has the table locked.
  TableState put_in_place();

 private:
  LoadContext& context_;
  Session& session_;
  const ProjectSettings& project_;
  const States& states_;
  const TablePlan& plan_;
  std::vector<const Model*> entities_;
  std::string version_;  ///< Stands for all that decides the script. It is the table's position.
};

}  // namespace martsync
