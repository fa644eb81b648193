#pragma once

#include <nlohmann/json.hpp>

#include <functional>
#include <string>

#include "engine/database.h"

namespace martsync::engine {

/// The top node of one SELECT, as DuckDB's parser sees it. Throws for any other text.
nlohmann::json parse_select(Database& database, const std::string& sql);

/// Calls `visit` for each object of the tree, from the top, and goes into those that it is true
/// for.
void walk(const nlohmann::json& tree, const std::function<bool(const nlohmann::json&)>& visit);

}  // namespace martsync::engine
