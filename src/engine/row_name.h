#pragma once

#include <cstddef>
#include <string>

#include "data/batch.h"
#include "martsync/error.h"

namespace martsync::engine {

/// The error for a value that the warehouse cannot hold: it names the column and the row's key.
/// `what` says what is wrong with the value, without quoting it.
Error unfit_value(const Columns& columns, const Batch& batch, std::size_t row, std::size_t column,
                  const std::string& what);

}  // namespace martsync::engine
