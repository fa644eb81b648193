#include "model/totals.h"

#include <fmt/format.h>

#include "data/sql_text.h"
#include "model/change.h"

namespace martsync {
namespace {

using Total = Outline::Total;

constexpr const char* rows_column = "_martsync_rows";

std::string item_column(std::size_t item) { return fmt::format("_martsync_item_{}", item); }
std::string sum_column(std::size_t total) { return fmt::format("_martsync_sum_{}", total); }
std::string count_column(std::size_t total) { return fmt::format("_martsync_count_{}", total); }

bool is_exact(const Column& column) {
  const Kind kind = column.type.kind;
  return (column.type.is_number() && kind != Kind::Float32 && kind != Kind::Float64) ||
         column.native == "numeric" || column.native == "HUGEINT";
}

}  // namespace

std::string Totals::why_not(const ModelQuery& query, const Dialect& dialect) {
  const Outline& outline = query.outline.value();
  if (outline.totals.empty() || std::ranges::contains(outline.items, "", &Outline::Item::name)) {
    return "they are more than named sums, counts and averages";
  }
  return dialect.average("", "").empty() &&
                 std::ranges::contains(outline.totals, Total::Kind::Average, &Total::kind)
             ? "this warehouse's AVG does not follow exactly from a sum and a count"
             : "";
}

std::string Totals::rebuild(const Columns& given) {
  const std::vector<Part> all = parts();
  const std::string totals =
      fmt::format("(select {} from {})",
                  join(all, ", ", [](const Part& part) { return part.name; }), grouped({}, ""));
  const Columns columns = space_.describe(totals);
  if (std::ranges::any_of(columns, [](const Column& column) {
        return column.name.starts_with("_martsync_sum_") && !is_exact(column);
      })) {
    return "";
  }
  space_.fill_side_table(model_, columns, key(), "select * from " + totals + " t");
  for (const Column& column : columns) {
    record_.total_types.push_back(space_.dialect.type(column));
  }
  return finished(space_.dialect.table(space_.side_table(model_)), given);
}

std::string Totals::shares(const Query::Edits& edits, std::size_t place) const {
  const std::string list = join(parts(), ", ", [](const Part& part) {
    return part.groups ? part.name : fmt::format("{0} * {1} as {0}", part.name, sign_column);
  });
  return fmt::format("select {} from {}", list,
                     grouped(edits, of_.query.tables[place].alias + "." + sign_column));
}

std::string Totals::keys_in(const std::string& shares) const {
  return fmt::format("select {} from {}", as_scope_keys(key()), shares);
}

std::string Totals::add(const std::vector<std::string>& shares, const Scope& scope,
                        const Columns& given) {
  const Dialect& dialect = space_.dialect;
  const TableName side = space_.side_table(model_);
  const std::string in_scope = scope.holds(dialect, qualified("t", key()));
  std::vector<std::string> list;
  std::vector<std::string> groups;
  std::vector<std::string> not_finite;
  for (const Part& part : parts()) {
    list.push_back(part.groups ? groups.emplace_back(part.name)
                               : fmt::format("cast(sum({0}) as {1}) as {0}", part.name,
                                             record_.total_types.at(list.size())));
    if (part.name.starts_with("_martsync_sum_") &&
        record_.total_types.at(list.size() - 1) == "numeric") {
      not_finite.push_back(fmt::format("{0} - {0} <> 0", part.name));
    }
  }
  std::string all = fmt::format("select * from {} t where {}", dialect.table(side), in_scope);
  for (const std::string& some : shares) {
    all += " union all select * from " + some;
  }
  const std::string merged =
      space_.keep(fmt::format("select {} from ({}) t group by {} having sum({}) <> 0", join(list),
                              all, join(groups), rows_column));
  if (!not_finite.empty() &&
      space_.session.count(
          fmt::format("select count(*) from {} where {}", merged, join(not_finite, " or "))) > 0) {
    return "";
  }
  space_.session.execute(dialect.delete_from(side, "", in_scope));
  space_.session.execute(
      fmt::format("insert into {} select * from {}", dialect.table(side), merged));
  return finished(merged, given);
}

std::vector<Totals::Part> Totals::parts() const {
  std::vector<Part> all;
  for (std::size_t item = 0; item < outline_.items.size(); ++item) {
    if (outline_.items[item].groups) {
      all.push_back({item_column(item), "", true});
    }
  }
  all.push_back({rows_column, "count(*)"});
  for (std::size_t index = 0; index < outline_.totals.size(); ++index) {
    const Total& total = outline_.totals[index];
    const std::string arguments = of_.query.part(total.arguments);
    if (total.kind == Total::Kind::Count) {
      all.push_back({count_column(index), of_.query.part(total.call)});
    } else {
      all.push_back({sum_column(index), "sum" + arguments});
      all.push_back({count_column(index), "count" + arguments});
    }
  }
  return all;
}

std::vector<std::string> Totals::key() const {
  std::vector<std::string> names;
  std::ranges::transform(outline_.key_items, std::back_inserter(names), item_column);
  return names;
}

/// Every item keeps its place and its name, since GROUP BY may go by either.
std::string Totals::grouped(const Query::Edits& edits, const std::string& sign) const {
  std::vector<std::string> list;
  std::vector<std::string> names;
  for (const Outline::Item& item : outline_.items) {
    list.push_back(item.groups ? of_.query.part(item.whole)
                               : "count(*) as " + item_column(names.size()));
    names.push_back(item_column(names.size()));
  }
  for (const Part& part : parts()) {
    if (!part.groups) {
      list.push_back(part.value + " as " + names.emplace_back(part.name));
    }
  }
  if (!sign.empty()) {
    list.push_back(sign);
    names.emplace_back(sign_column);
  }
  return fmt::format("({}) q ({})", respell(of_, join(list), edits, "", sign), join(names));
}

std::string Totals::finished(const std::string& totals, const Columns& given) const {
  Query::Edits edits;
  for (std::size_t index = 0; index < outline_.totals.size(); ++index) {
    const Total& total = outline_.totals[index];
    const std::string count = count_column(index);
    const std::string sum = sum_column(index);
    edits[total.call.begin] = {
        total.call,
        total.kind == Total::Kind::Count
            ? count
            : fmt::format(
                  "(case when {} > 0 then {} end)", count,
                  total.kind == Total::Kind::Sum ? sum : space_.dialect.average(sum, count))};
  }
  std::vector<std::string> list;
  list.reserve(outline_.items.size());
  for (const Outline::Item& item : outline_.items) {
    list.push_back(
        (item.groups ? item_column(list.size()) : of_.query.part(item.expression, edits)) + " as " +
        quote_name(column_named(given, {item.name}).name));
  }
  return fmt::format("(select {} from {} t{})", join(list), totals,
                     where_clause(of_.query.part(outline_.having, edits)));
}

}  // namespace martsync
