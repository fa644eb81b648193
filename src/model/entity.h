#pragma once

#include <string>
#include <vector>

#include "model/build.h"

namespace martsync {

/// A relation with the columns that an entity takes from `rows`, one relation for each of its
/// tables. It is only for their types.
std::string entity_shape(const ModelSettings& entity, const std::vector<std::string>& rows);

/// To an entity, a row that is marked as deleted is gone. Other kinds get no edits.
Query::Edits live_rows_only(const Build& build, const Query& query);

/// What a write does to an entity.
struct EntityChange {
  Target target;
  std::string rows;    ///< Those that are to take the place of Build::stored.
  std::string faults;  ///< A SELECT that finds a row where a key is NULL, or is there twice.
};

/// `touched` has the rows of `table` that were written, as they were and as they are.
EntityChange entity_change(Build& build, const TableName& table, const std::string& touched);

/// Forgets how the rows of deleted entities looked, so that the next look is not taken for a write.
void forget_deleted_rows(Session& session, const Dialect& dialect, const TableName& side_table);

}  // namespace martsync
