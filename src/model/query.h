#pragma once

#include <nlohmann/json_fwd.hpp>

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "data/names.h"
#include "engine/database.h"
#include "model/tokens.h"

namespace martsync {

/// A place where SQL names a table.
struct TableMention {
  TableName name;     ///< Unquoted parts are in lower case. The schema may be empty.
  TableName written;  ///< In the letter case that it was written in.
  Span span;
  std::string alias;  ///< As SQL: what the query calls it.
  bool has_alias = false;

  /// The alias without its quotes, in lower case.
  [[nodiscard]] std::string alias_name() const {
    return lower_case(tokenize(alias, true).front().text);
  }
};

/// A user's SELECT, and what it depends on.
struct Query {
  /// Text to put in the place of some of a query's own, by where that starts.
  using Edits = std::map<std::size_t, std::pair<Span, std::string>>;

  static Query parse(engine::Database& parser, const std::string& sql);

  [[nodiscard]] std::string part(Span span, const Edits& edits = {}) const;
  [[nodiscard]] std::string whole(const Edits& edits = {}) const {
    return part({0, text.size()}, edits);
  }
  /// The edit that reads `relation` in the place of `tables[index]`.
  [[nodiscard]] Edits::value_type reading(std::size_t index, const std::string& relation) const;
  /// The token that starts at this byte; `tokens.size()` if there is none.
  [[nodiscard]] std::size_t token_at(std::size_t byte) const;
  [[nodiscard]] bool uses(const std::string& column) const {
    return uses_all || columns.contains(lower_case(column));
  }

  std::string text;  ///< From its first token to its last, less any semicolon.
  std::vector<Token> tokens;
  std::shared_ptr<const nlohmann::json> tree;  ///< Null where the parser cannot read it.
  std::size_t body = 0;                        ///< The byte after its WITH clause.
  /// In the order of the text. Without a tree, every `a.b` is taken for one.
  std::vector<TableMention> tables;
  std::set<std::string> columns;  ///< In lower case, of any table.
  bool uses_all = false;
  std::set<std::string> rare_functions;  ///< Only the warehouse knows what they do.
  std::string why_unsteady;  ///< Why its rows may change while its tables do not; may be empty.
};

/// Whether this is one of the aggregates that the engines have in common.
bool is_aggregate(const nlohmann::json& node);

}  // namespace martsync
