#include "engine/sql_tree.h"

#include "data/sql_text.h"
#include "engine/connection.h"

namespace martsync::engine {

nlohmann::json parse_select(Database& database, const std::string& sql) {
  const std::string text = Connection(database)
                               .fetch("select json_serialize_sql(" + quote_text(sql) + ")")[0][0]
                               .value();
  auto tree = nlohmann::json::parse(text);
  if (tree["error"]) {
    throw Error(tree["error_message"].get<std::string>());
  }
  if (tree["statements"].size() != 1) {
    throw Error("it is not one statement");
  }
  return std::move(tree["statements"][0]["node"]);
}

void walk(const nlohmann::json& tree, const std::function<bool(const nlohmann::json&)>& visit) {
  if (tree.is_array() || (tree.is_object() && visit(tree))) {
    for (const nlohmann::json& child : tree) {
      walk(child, visit);
    }
  }
}

}  // namespace martsync::engine
