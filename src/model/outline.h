#pragma once

#include <string>
#include <vector>

#include "model/query.h"

namespace martsync {

/// A keyed query made of filters, joins and GROUP BY, in the parts that upkeep puts together anew.
struct Outline {
  /// A call of SUM, COUNT or AVG: the rows' shares in it can be added and taken away.
  struct Total {
    enum class Kind : std::uint8_t { Sum, Count, Average };
    Kind kind;
    Span call;
    Span arguments;  ///< All of the call after the function's name.
  };
  struct Item {
    Span expression;
    Span whole;        ///< With its alias.
    std::string name;  ///< In lower case; empty where the engine chooses it.
    bool is_star = false;
    bool groups = false;  ///< It is the same for all rows of a group.
    /// In lower case, where it is a plain column. The alias may be empty.
    std::string alias{};
    std::string column{};
  };
  /// One for each of Query::tables.
  struct Join {
    bool keeps_own = false;     ///< Its rows stay without a partner: the first, RIGHT and FULL.
    bool keeps_others = false;  ///< The rows before it do: LEFT and FULL.
    std::size_t end = 0;        ///< The byte after its condition.
  };
  /// A column of one of Query::tables, or of any where `alias` is empty.
  struct ColumnUse {
    std::string alias;
    std::string column;
  };

  /// Throws an Error that says why, unless the query has this form. With no `key`, that of a query
  /// with GROUP BY is what it groups by.
  static Outline of(const Query& query, std::vector<std::string> key);

  [[nodiscard]] bool has_one_root() const;

  std::vector<std::string> key;
  std::vector<Item> items;
  /// For each column of the key, its place in `items`; -1 where it comes from a star.
  std::vector<int> key_items;
  std::vector<Join> joins;
  std::vector<std::pair<ColumnUse, ColumnUse>> equalities;
  bool distinct = false;
  bool key_is_groups = false;  ///< So no two rows have one key.
  Span list;
  Span from;
  /// These three are empty where there is no such clause.
  Span where;
  Span group;
  Span having;
  /// Not empty just where each group's row follows from these totals of its rows.
  std::vector<Total> totals;
};

}  // namespace martsync
