#include "model/outline.h"

#include <algorithm>

#include "data/sql_text.h"
#include "engine/sql_tree.h"

namespace martsync {
namespace {

using Json = nlohmann::json;

void refuse_if(bool condition, const std::string& why) {
  if (condition) {
    throw Error(why);
  }
}

bool has(const Json& tree, const std::function<bool(const Json&)>& test) {
  bool found = false;
  engine::walk(tree, [&](const Json& node) {
    found = found || test(node);
    return !found;
  });
  return found;
}

bool has_class(const Json& tree, const char* name) {
  return has(tree, [&](const Json& node) { return node.value("class", "") == name; });
}

/// An expression without what tells two spellings of it apart.
Json meaning(Json node) {
  if (node.is_object()) {
    node.erase("query_location");
    node.erase("query_location_length");
    node.erase("alias");
  }
  if (node.is_structured()) {
    for (Json& child : node) {
      child = meaning(std::move(child));
    }
  }
  return node;
}

std::optional<Outline::ColumnUse> column_use(const Json& node) {
  if (node["class"] != "COLUMN_REF") {
    return std::nullopt;
  }
  const Json& names = node["column_names"];
  return {{names.size() == 1 ? "" : lower_case(names.front().get<std::string>()),
           lower_case(names.back().get<std::string>())}};
}

class Outliner {
 public:
  explicit Outliner(const Query& query) : query_(query), tokens_(query.tokens), top_(*query.tree) {}

  Outline make(std::vector<std::string> key) {
    check_form();
    add_joins(top_["from_table"]);
    find_clauses();
    add_items();
    const bool shows_groups = mark_groups();
    for (const Outline::Item& item : outline_.items) {
      if (key.empty() && item.groups && shows_groups) {
        outline_.key.push_back(item.name);
      }
    }
    outline_.key = key.empty() ? outline_.key : std::move(key);
    refuse_if(outline_.key.empty() || std::ranges::contains(outline_.key, ""), "it has no key");
    find_key();
    outline_.key_is_groups =
        shows_groups &&
        std::ranges::count(outline_.items, true, &Outline::Item::groups) ==
            std::ssize(std::set(outline_.key_items.begin(), outline_.key_items.end()));
    if (shows_groups && !outline_.distinct && outline_.has_one_root() && !add_totals()) {
      outline_.totals.clear();
    }
    engine::walk(top_, [&](const Json& node) {
      if (node.value("class", "") == "COMPARISON" && node["type"] == "COMPARE_EQUAL") {
        if (const auto a = column_use(node["left"]), b = column_use(node["right"]); a && b) {
          outline_.equalities.emplace_back(*a, *b);
        }
      }
      return true;
    });
    return std::move(outline_);
  }

 private:
  void check_form() {
    refuse_if(!top_["cte_map"]["map"].empty(), "it has a WITH clause");
    refuse_if(top_["type"] != "SELECT_NODE", "it has UNION, INTERSECT or EXCEPT");
    refuse_if(has_class(top_, "SUBQUERY"), "it has a subquery");
    refuse_if(has_class(top_, "WINDOW"), "it has a window function");
    for (const Json& modifier : top_["modifiers"]) {
      const bool distinct = modifier["type"] == "DISTINCT_MODIFIER";
      refuse_if(distinct && !modifier["distinct_on_targets"].empty(), "it has DISTINCT ON");
      refuse_if(!distinct && modifier["type"] != "ORDER_MODIFIER", "it has a limit");
      outline_.distinct |= distinct;
    }
    refuse_if(top_["group_sets"].size() > 1, "it has grouping sets");
    refuse_if(
        has(top_, [](const Json& node) { return node.value("column_names", Json()).size() > 2; }),
        "it names a column with its schema, or a field of one");
  }

  void add_joins(const Json& from) {
    const bool is_join = from["type"] == "JOIN";
    const Json& table = is_join ? from["right"] : from;
    refuse_if(table["type"] != "BASE_TABLE" || !table["column_name_alias"].empty(),
              table["type"] == "JOIN" ? "its joins are nested" : "it reads more than plain tables");
    if (!is_join) {
      outline_.joins.push_back({true, false});
      return;
    }
    add_joins(from["left"]);
    const std::string type = from["join_type"];
    const std::string form = from["ref_type"];
    refuse_if((type != "INNER" && type != "LEFT" && type != "RIGHT" && type != "FULL") ||
                  (form != "REGULAR" && form != "CROSS" && form != "NATURAL"),
              "it has a join that is neither inner nor outer");
    outline_.joins.push_back({type == "RIGHT" || type == "FULL", type == "LEFT" || type == "FULL"});
    for (const Json& column : from["using_columns"]) {
      const Outline::ColumnUse use{"", lower_case(column.get<std::string>())};
      outline_.equalities.emplace_back(use, use);
    }
  }

  [[nodiscard]] Span between(std::size_t first, std::size_t end) const {
    return {tokens_.at(first).span.begin, tokens_.at(end - 1).span.end};
  }

  void find_clauses() {
    constexpr const char* odd = "its clauses are not in the usual order, or are in brackets";
    refuse_if(query_.tables.size() != outline_.joins.size(), odd);
    from_ = query_.token_at(query_.tables.front().span.begin) - 1;
    refuse_if(!tokens_.front().is("select") || !tokens_[from_].is("from"), odd);
    first_item_ = tokens_[1].is("distinct") || tokens_[1].is("all") ? 2 : 1;
    outline_.list = between(first_item_, from_);

    Span* clause = &outline_.from;
    Span order;
    std::size_t first = from_ + 1;
    for (std::size_t at = first; at + 1 < tokens_.size(); ++at) {
      const Token& token = tokens_[at];
      const bool by = tokens_[at + 1].is("by");
      Span* next = token.is("where")         ? &outline_.where
                   : token.is("group") && by ? &outline_.group
                   : token.is("having")      ? &outline_.having
                   : token.is("order") && by ? &order
                                             : nullptr;
      if (next != nullptr && token.depth == 0 && !tokens_[at - 1].is(".")) {
        *std::exchange(clause, next) = between(first, at);
        first = at + (by ? 2 : 1);
      }
    }
    *clause = between(first, tokens_.size());

    outline_.joins.back().end = outline_.from.end;
    for (std::size_t index = 1; index < outline_.joins.size(); ++index) {
      std::size_t at = query_.token_at(query_.tables[index].span.begin) - 1;
      refuse_if(tokens_[at].depth > 0 || !(tokens_[at].is("join") || tokens_[at].is(",")), odd);
      const auto leads_join = [&](const Token& token) {
        return std::ranges::any_of(
            std::array{"inner", "outer", "left", "right", "full", "cross", "natural"},
            [&](const char* word) { return token.is(word); });
      };
      while (leads_join(tokens_[at - 1]) && !tokens_[at - 2].is(".")) {
        --at;
      }
      outline_.joins[index - 1].end = tokens_[at - 1].span.end;
    }
  }

  void add_items() {
    const Json& list = top_["select_list"];
    std::size_t first = first_item_;
    for (std::size_t at = first; at <= from_ && outline_.items.size() < list.size(); ++at) {
      if (at < from_ && (tokens_[at].depth > 0 || !tokens_[at].is(","))) {
        continue;
      }
      const Json& node = list[outline_.items.size()];
      Outline::Item item{{},
                         between(first, at),
                         lower_case(node["alias"].get<std::string>()),
                         has_class(node, "STAR")};
      std::size_t end = at;
      if (!item.name.empty()) {
        refuse_if(lower_case(tokens_[--end].text) != item.name, "an alias is not after its column");
        end -= tokens_[end - 1].is("as") ? 1 : 0;
      }
      item.expression = between(first, end);
      if (const auto use = column_use(node)) {
        item.alias = use->alias;
        item.column = use->column;
        item.name = item.name.empty() ? item.column : item.name;
      }
      outline_.items.push_back(std::move(item));
      first = at + 1;
    }
  }

  /// True where the items show all that the query groups by.
  bool mark_groups() {
    const Json& list = top_["select_list"];
    if (outline_.group.empty()) {
      refuse_if(has(top_, is_aggregate) || !outline_.having.empty(), "it sums up all of its rows");
      return false;
    }
    refuse_if(has_class(list, "STAR"), "it groups the columns of a star");
    bool shows_all = true;
    for (const Json& group : top_["group_expressions"]) {
      const std::optional<Outline::ColumnUse> use = column_use(group);
      bool shown = false;
      for (std::size_t index = 0; index < list.size(); ++index) {
        Outline::Item& item = outline_.items[index];
        const bool is_place = group["class"] == "CONSTANT" &&
                              group["literal"].value("text", "") == std::to_string(index + 1);
        const bool is_column =
            use && item.column == use->column &&
            (item.alias == use->alias || item.alias.empty() || use->alias.empty());
        // A name that is both an alias and a column's may mean either.
        const bool is_alias = use && use->alias.empty() && item.name == use->column &&
                              !has(list[index], is_aggregate);
        const bool is_it = is_place || is_column || meaning(list[index]) == meaning(group);
        item.groups |= is_it || is_alias;
        shown |= is_it || (is_alias && !mentions(list[index], use->column));
      }
      shows_all &= shown;
    }
    const bool by_all = top_["aggregate_handling"] == "FORCE_AGGREGATES";
    for (std::size_t index = 0; index < list.size(); ++index) {
      Outline::Item& item = outline_.items[index];
      const bool of_totals = std::ranges::any_of(outline_.items, [&](const Outline::Item& other) {
        const Json& node = list[&other - outline_.items.data()];
        return has(node, is_aggregate) && mentions(list[index], other.name);
      });
      item.groups |= !has(list[index], is_aggregate) && !of_totals &&
                     (by_all || shows_all || !item.column.empty());
    }
    return shows_all;
  }

  static bool mentions(const Json& tree, const std::string& name) {
    return has(tree, [&](const Json& node) {
      return node.contains("class") && column_use(node) && column_use(node)->column == name;
    });
  }

  void find_key() {
    const std::vector<Outline::Item>& items = outline_.items;
    for (const std::string& column : outline_.key) {
      const auto item = std::ranges::find(items, lower_case(column), &Outline::Item::name);
      refuse_if(item == items.end() && std::ranges::none_of(items, &Outline::Item::is_star),
                "its key " + column + " is not named in its list of columns");
      refuse_if(!outline_.group.empty() && !item->groups,
                "its key " + column + " is not what it groups by");
      outline_.key_items.push_back(item == items.end() ? -1 : int(item - items.begin()));
    }
  }

  /// False where a group's row takes more than totals.
  bool add_totals() {
    bool enough = true;
    const auto visit = [&](const Json& node) {
      if (!is_aggregate(node)) {
        enough &= node.value("class", "") != "COLUMN_REF";
        return true;
      }
      using Kind = Outline::Total::Kind;
      const std::size_t name = query_.token_at(node["query_location"]);
      const std::string word = name < tokens_.size() ? tokens_[name].text : "";
      if (node["distinct"] || (word != "sum" && word != "avg" && !word.starts_with("count"))) {
        return enough = false;
      }
      std::size_t end = closing(name + 1);
      end = node["filter"].is_null() ? end : closing(end + 2);
      const Kind kind = word == "sum" ? Kind::Sum : word == "avg" ? Kind::Average : Kind::Count;
      outline_.totals.push_back({kind, between(name, end + 1), between(name + 1, end + 1)});
      return false;
    };
    for (std::size_t index = 0; index < outline_.items.size(); ++index) {
      if (!outline_.items[index].groups) {
        engine::walk(top_["select_list"][index], visit);
      }
    }
    engine::walk(top_["having"], visit);
    return enough;
  }

  [[nodiscard]] std::size_t closing(std::size_t opening) const {
    std::size_t at = opening + 1;
    while (tokens_.at(at).depth > tokens_[opening].depth) {
      ++at;
    }
    return at;
  }

  const Query& query_;
  const std::vector<Token>& tokens_;
  const Json& top_;
  Outline outline_;
  std::size_t first_item_ = 1;
  std::size_t from_ = 0;
};

}  // namespace

Outline Outline::of(const Query& query, std::vector<std::string> key) {
  refuse_if(!query.why_unsteady.empty(), query.why_unsteady);
  return Outliner(query).make(std::move(key));
}

bool Outline::has_one_root() const {
  return std::ranges::count(joins, true, &Join::keeps_own) == 1;
}

}  // namespace martsync
