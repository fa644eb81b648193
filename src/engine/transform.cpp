#include "engine/transform.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "data/names.h"
#include "data/sql_text.h"
#include "engine/connection.h"
#include "engine/sql_tree.h"

namespace martsync::engine {
namespace {

class TransformedRows final : public Rows {
 public:
  TransformedRows(Database& database, std::unique_ptr<Rows> input, const Columns& columns,
                  const std::string& list, const std::string& condition)
      : input_(std::move(input)),
        feed_(database, columns, *input_),
        connection_(database),
        output_(connection_.read(
            "select " + list + " from " + feed_.sql() + " t" + where_clause(condition), &feed_)) {}

  bool next(Batch& batch) override { return output_->next(batch); }

 private:
  std::unique_ptr<Rows> input_;
  Feed feed_;
  Connection connection_;
  std::unique_ptr<Rows> output_;
};

void collect(const nlohmann::json& tree, std::set<std::string>& names,
             std::set<std::string>& functions) {
  walk(tree, [&](const nlohmann::json& node) {
    const std::string kind = node.value("class", "");
    if (kind == "SUBQUERY" || kind == "STAR" || kind == "WINDOW" ||
        kind == "POSITIONAL_REFERENCE") {
      throw Error("a condition may use only the named columns of its own row");
    }
    if (kind == "COLUMN_REF") {
      names.insert(lower_case(node["column_names"].back().get<std::string>()));
    } else if (kind == "FUNCTION") {
      functions.insert(lower_case(node["function_name"].get<std::string>()));
    }
    return true;
  });
}

}  // namespace

Scan transform(Database& database, const Scan& scan, const std::string& list, Columns columns,
               const std::string& condition) {
  Scan transformed{std::move(columns), {}};
  for (const Scan::Part& open : scan.parts) {
    transformed.parts.emplace_back([&database, open, input = scan.columns, list, condition] {
      return std::make_unique<TransformedRows>(database, open(), input, list, condition);
    });
  }
  return transformed;
}

Dependencies dependencies_of(Database& database, const std::string& expression) {
  const nlohmann::json tree = parse_select(database, "select " + enclose(expression));
  if (tree.value("select_list", nlohmann::json()).size() != 1) {
    throw Error("a condition must be one expression");
  }
  Dependencies found;
  std::set<std::string> functions;
  collect(tree, found.names, functions);
  // The parser takes CURRENT_DATE and its like for columns. AGE reads the clock without saying so,
  // and a macro may.
  found.repeatable = std::ranges::none_of(found.names, [](const std::string& name) {
    return name.starts_with("current_") || name.starts_with("localtime");
  });
  if (found.repeatable && !functions.empty()) {
    const std::string unsteady =
        "select 1 from duckdb_functions() where function_name in (" +
        join(functions, ", ", quote_text) +
        ") and (stability is distinct from 'CONSISTENT' or function_name = 'age')";
    found.repeatable = Connection(database).fetch(unsteady).empty();
  }
  return found;
}

}  // namespace martsync::engine
