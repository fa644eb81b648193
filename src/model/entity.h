#pragma once

#include <string>
#include <vector>

#include "model/build.h"

namespace martsync {

/// A relation with the columns that an entity takes from `rows`, one relation for each of its
/// tables. It is only for their types.
std::string entity_shape(const ModelSettings& entity, const std::vector<std::string>& rows);

/// Forgets how the rows of deleted entities looked, so that the next look is not taken for a write.
void forget_deleted_rows(Session& session, const Dialect& dialect, const TableName& side_table);

}  // namespace martsync
