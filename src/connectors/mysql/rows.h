#pragma once

#include <memory>
#include <string>
#include <vector>

#include "connectors/mysql/connection.h"
#include "connectors/mysql/statement.h"
#include "connectors/mysql/types.h"
#include "data/pool.h"
#include "data/scan.h"

namespace martsync::mysql {

/// Puts a cell that is not NULL in `vector`. False where the field's type would not hold it
/// exactly.
bool store(const Cell& cell, const Field& field, Vector& vector, std::size_t row);

/// Streams the rows of `select`, which asks for the values of `fields`.
std::unique_ptr<Rows> read_rows(Lease<Connection> connection, const std::string& select,
                                std::vector<Field> fields);

}  // namespace martsync::mysql
