#include "model/scope.h"

#include <fmt/format.h>

#include "data/sql_text.h"

namespace martsync {
namespace {

std::string scope_key(std::size_t place) { return fmt::format("_martsync_key_{}", place); }

}  // namespace

std::string as_scope_keys(const std::vector<std::string>& values) {
  std::size_t place = 0;
  return join(values, ", ",
              [&](const std::string& value) { return value + " as " + scope_key(place++); });
}

Scope Scope::of(Workspace& space, const std::vector<std::string>& selects, const Columns& key) {
  Scope scope{
      space.staging.compute("select distinct * from (" + join(selects, " union all ") + ") k"),
      key};
  std::vector<std::string> nulls;
  while (nulls.size() < key.size()) {
    nulls.push_back(scope_key(nulls.size()) + " is null");
  }
  scope.has_nulls =
      scope.keys.rows > 0 && space.session.count(fmt::format("select count(*) from {} where {}",
                                                             space.dialect.table(scope.keys.table),
                                                             join(nulls, " or "))) > 0;
  return scope;
}

std::string Scope::holds(const Dialect& dialect, const std::vector<std::string>& values) const {
  std::size_t place = 0;
  const std::string same = join(values, " and ", [&](const std::string& value) {
    const std::string key = "_martsync_scope." + scope_key(place++);
    if (!has_nulls) {
      return key + " = (" + value + ")";
    }
    // For NULL-safe equality an engine may use no index, and want one type on both sides.
    const std::string type = dialect.type(columns.at(place - 1));
    return dialect.same_key(fmt::format("cast({} as {})", key, type),
                            fmt::format("cast({} as {})", value, type), true);
  });
  return fmt::format("exists (select 1 from {} _martsync_scope where {})",
                     dialect.fetched(dialect.table(keys.table), "*"), same);
}

std::string respell(const ModelQuery& of, const std::string& list, const Query::Edits& edits,
                    const std::string& condition, const std::string& more_groups) {
  const Query& query = of.query;
  const Outline& outline = of.outline.value();
  const std::string filter = outline.where.empty() ? "" : "(" + query.part(outline.where) + ")";
  std::string select = fmt::format("select {} from {}{}", list, query.part(outline.from, edits),
                                   where_clause(both(filter, condition)));
  if (const std::string groups = query.part(outline.group); !groups.empty()) {
    const bool complete = more_groups.empty() || lower_case(groups) == "all";
    select += " group by " + groups + (complete ? "" : ", " + more_groups);
  }
  return select;
}

std::string rows_in_scope(Workspace& space, const ModelQuery& of, const Query::Edits& edits,
                          const std::vector<std::string>& key, const Scope& scope) {
  const Query& query = of.query;
  const Outline& outline = of.outline.value();
  const std::string list = (outline.distinct ? "distinct " : "") + query.part(outline.list);
  if ((outline.group.empty() && !outline.distinct) ||
      std::ranges::contains(outline.key_items, -1)) {
    return fmt::format("(select * from ({}) q where {})", respell(of, list, edits, ""),
                       scope.holds(space.dialect, qualified("q", key)));
  }
  // No engine moves such a condition from above a GROUP BY to below it.
  std::vector<std::string> values;
  values.reserve(key.size());
  for (const int item : outline.key_items) {
    values.push_back(query.part(outline.items[item].expression));
  }
  return "(" + respell(of, list, edits, scope.holds(space.dialect, values)) +
         (outline.having.empty() ? "" : " having " + query.part(outline.having)) + ")";
}

}  // namespace martsync
