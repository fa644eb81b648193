#pragma once

#include <optional>
#include <span>
#include <string>

#include "data/batch.h"
#include "martsync/custom.h"
#include "martsync/error.h"

/// Between the cells that a program's own code sees and the vectors of a batch.
namespace martsync {

/// The type in which a program sees values of `type`: boolean, bigint, double or text.
Type cell_type(const Type& type);
/// Whether cells can be turned back into `type`.
bool takes_cells(const Type& type);

/// `values` has a `cell_type`.
custom::Cell read_cell(const Vector& values, const Type& type, std::size_t row);

/// Fills `values` from the cell at `place` of each row. Returns a row whose cell `type` does not
/// hold.
std::optional<std::size_t> write_cells(std::span<const custom::Row> rows, std::size_t place,
                                       const Type& type, Vector values);

/// What a program's code has just thrown, as the failure of one table.
Error foreign_failure(const std::string& subject);

}  // namespace martsync
