#include "model/lineage.h"

#include <algorithm>

#include "engine/sql_tree.h"

namespace martsync {
namespace {

using Json = nlohmann::json;
using Way = Origin::Way;

/// What a query, or one entry of a FROM, yields. Names are in lower case.
struct Relation {
  std::string alias;
  std::vector<std::pair<std::string, ColumnLineage>> columns{};
  bool complete = true;  ///< Else it may have any other column too.
};

/// What an expression can see. `outer` is that of the query around it.
struct Sight {
  const Sight* outer = nullptr;
  std::map<std::string, Relation> named{};  ///< From WITH.
  std::vector<Relation> from{};
};

std::string lower(const Json& text) { return lower_case(text.get<std::string>()); }

void merge(ColumnLineage& into, const ColumnLineage& more, Way way) {
  into.derived &= more.derived || way == Way::Consulted;
  for (Origin origin : more.origins) {
    origin.way = std::max(origin.way, way);
    into.origins.insert(std::move(origin));
  }
}

Relation renamed(Relation relation, const Json& names) {
  for (std::size_t index = 0; index < std::min(names.size(), relation.columns.size()); ++index) {
    relation.columns[index].first = lower(names[index]);
  }
  return relation;
}

class Tracer {
 public:
  Tracer(const Query& query, const TableFinder& find) : query_(query), find_(find) {}

  Relation of_query(const Json& node, const Sight* outer) {
    Sight scope{outer};
    for (const Json& entry : node["cte_map"]["map"]) {
      const Json& value = entry["value"];
      scope.named[lower(entry["key"])] =
          renamed(of_query(value["query_node"], &scope), value["aliases"]);
    }
    if (node["type"] == "SELECT_NODE") {
      add_from(node["from_table"], scope);
      return of_list(node["select_list"], scope);
    }
    const Json parts = node.contains("cte_name") ? Json::array({node["left"], node["right"]})
                                                 : node.value("children", Json::array());
    if (parts.empty() || node.value("setop_type", "") == "UNION_BY_NAME") {
      return {.complete = false};
    }
    Relation first = of_query(parts.front(), &scope);
    if (node.contains("cte_name")) {
      scope.named[lower(node["cte_name"])] = first;
    }
    for (std::size_t part = 1; part < parts.size(); ++part) {
      const Relation other = of_query(parts[part], &scope);
      for (std::size_t index = 0; index < first.columns.size(); ++index) {
        merge(first.columns[index].second,
              index < other.columns.size() ? other.columns[index].second : ColumnLineage{{}, false},
              Way::Copied);
      }
    }
    return first;
  }

 private:
  void add_from(const Json& node, Sight& scope) {
    if (node["type"] == "JOIN") {
      add_from(node["left"], scope);
      add_from(node["right"], scope);
      return;
    }
    Relation relation{.complete = node["type"] == "EMPTY"};
    if (node["type"] == "SUBQUERY") {
      relation = of_query(node["subquery"]["node"], &scope);
    } else if (node["type"] == "BASE_TABLE") {
      relation = of_table(node, scope);
    }
    relation.alias = lower(node["alias"].get<std::string>().empty() && node.contains("table_name")
                               ? node["table_name"]
                               : node["alias"]);
    scope.from.push_back(renamed(relation, node.value("column_name_alias", Json::array())));
  }

  Relation of_table(const Json& node, const Sight& scope) {
    const auto mention = std::ranges::find(query_.tables, node["query_location"].get<std::size_t>(),
                                           [](const TableMention& t) { return t.span.begin; });
    if (mention == query_.tables.end()) {
      for (const Sight* each = &scope; each != nullptr; each = each->outer) {
        if (const auto named = each->named.find(lower(node["table_name"]));
            named != each->named.end()) {
          return named->second;
        }
      }
      return {.complete = false};
    }
    const std::optional<KnownTable> table = find_(*mention);
    Relation relation{.complete = table.has_value()};
    for (const std::string& column : table ? table->columns : std::vector<std::string>{}) {
      relation.columns.emplace_back(lower_case(column), ColumnLineage{{{table->name, column}}});
    }
    return relation;
  }

  Relation of_list(const Json& list, Sight& scope) {
    Relation result;
    for (const Json& item : list) {
      if (item["class"] == "STAR") {
        add_star(item, scope, result);
        continue;
      }
      const std::string alias = lower(item["alias"]);
      ColumnLineage lineage;
      trace(item, scope, result, Way::Copied, lineage);
      result.columns.emplace_back(alias.empty() && item["class"] == "COLUMN_REF"
                                      ? lower(item["column_names"].back())
                                      : alias,
                                  std::move(lineage));
    }
    return result;
  }

  static void add_star(const Json& star, const Sight& scope, Relation& result) {
    const bool plain =
        star["replace_list"].empty() && star["rename_list"].empty() && !star["columns"];
    const std::string of = lower(star["relation_name"]);
    for (const Relation& relation : scope.from) {
      if (!of.empty() && of != relation.alias) {
        continue;
      }
      result.complete &= relation.complete && plain;
      for (const auto& column : relation.columns) {
        if (plain && !std::ranges::contains(star["exclude_list"], column.first, lower)) {
          result.columns.push_back(column);
        }
      }
    }
  }

  /// `earlier` has the columns before this one in its list, whose aliases it may use.
  void trace(const Json& node, const Sight& scope, const Relation& earlier, Way way,
             ColumnLineage& into) {
    if (!node.is_structured()) {
      return;
    }
    const std::string kind = node.is_object() ? node.value("class", "") : "";
    if (kind == "COLUMN_REF") {
      merge(into, resolve(node["column_names"], scope, earlier), way);
      return;
    }
    const std::string function = node.is_object() ? node.value("function_name", "") : "";
    const bool hides = kind == "COMPARISON" || kind == "BETWEEN" || function.starts_with("count") ||
                       (kind == "OPERATOR" && node["type"].get<std::string>().ends_with("NULL"));
    way = std::max(way, hides ? Way::Consulted : Way::Computed);
    into.derived &= kind != "STAR";
    if (kind == "SUBQUERY") {
      const Relation inner = of_query(node["subquery"]["node"], &scope);
      for (const auto& [name, lineage] : inner.columns) {
        merge(into, lineage, node["subquery_type"] == "SCALAR" ? way : Way::Consulted);
      }
      return;
    }
    for (const auto& [key, child] : node.items()) {
      const bool decides = key == "when_expr" || key == "filter" || key == "filter_expr" ||
                           key == "partitions" || key == "orders" || key == "order_bys";
      trace(child, scope, earlier, decides ? Way::Consulted : way, into);
    }
  }

  static ColumnLineage resolve(const Json& names, const Sight& scope, const Relation& earlier) {
    const std::string name = lower(names.back());
    const std::string alias = names.size() > 1 ? lower(names.end()[-2]) : "";
    ColumnLineage lineage;
    bool found = false;
    const auto look = [&](const Relation& relation) {
      for (const auto& column : relation.columns) {
        if (column.first == name) {
          merge(lineage, column.second, Way::Copied);
          found = true;
        }
      }
    };
    for (const Sight* each = &scope; each != nullptr && !found; each = each->outer) {
      for (const Relation& relation : each->from) {
        if (alias.empty() || alias == relation.alias) {
          look(relation);
        }
      }
    }
    if (!found && alias.empty()) {
      look(earlier);
    }
    lineage.derived &= found || name.starts_with("current_");
    return lineage;
  }

  const Query& query_;
  const TableFinder& find_;
};

}  // namespace

std::vector<ColumnLineage> column_lineage(const Model& model,
                                          const std::vector<std::string>& columns,
                                          const TableFinder& find) {
  const ModelSettings& settings = *model.settings;
  std::vector<Relation> results;
  results.reserve(model.queries.size());
  for (const ModelQuery& each : model.queries) {
    results.push_back(each.query.tree ? Tracer(each.query, find).of_query(*each.query.tree, nullptr)
                                      : Relation{.complete = false});
  }
  const auto of_column = [&](const std::string& name) {
    ColumnLineage lineage;
    bool found = results.empty();
    for (const Relation& result : results) {
      for (const auto& column : result.columns) {
        if (column.first == lower_case(name)) {
          merge(lineage, column.second, Way::Copied);
          found = true;
        }
      }
    }
    const bool added = name == settings.surrogate_key ||
                       (name.starts_with('_') && settings.kind > ModelKind::View);
    lineage.derived &= found || added;
    return lineage;
  };

  std::vector<ColumnLineage> all;
  for (const std::string& name : columns) {
    const auto lookup = std::ranges::find(settings.dimensions, name,
                                          [](const Lookup& each) { return each.column.text; });
    if (lookup == settings.dimensions.end()) {
      all.push_back(of_column(name));
      continue;
    }
    ColumnLineage& lineage = all.emplace_back();
    for (const Mention& by : lookup->by) {
      merge(lineage, of_column(by.text), Way::Consulted);
    }
  }
  return all;
}

}  // namespace martsync
