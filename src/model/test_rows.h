#pragma once

#include <string>
#include <vector>

#include "model/workspace.h"

/// The rows that a test writes out, as SQL and back.
namespace martsync {

/// The columns that the rows name, each with the narrowest usual type that reads all of its values.
Columns columns_for(const std::vector<ModelTest::Row>& rows);

/// A SELECT of the rows. A column that a row leaves out is NULL; one that is not among `columns` is
/// an error about `where`.
std::string select_of(const Workspace& space, const Columns& columns,
                      const std::vector<ModelTest::Row>& rows, const Mention& where);

/// The result of a SELECT of these columns, sorted, and spelled so that equal numbers look alike.
TextTable comparable_rows(Session& session, const Columns& columns, const std::string& select);

}  // namespace martsync
