#include "model/test_rows.h"

#include <algorithm>

#include "data/sql_text.h"

namespace martsync {
namespace {

Type type_of(const std::string& text) {
  std::string shape = text.substr(text.starts_with('-') ? 1 : 0);
  const bool leading_zero = shape.size() > 1 && shape[0] == '0' && shape[1] != '.';
  std::ranges::replace_if(shape, [](char c) { return c >= '0' && c <= '9'; }, '9');
  const auto digits = static_cast<std::size_t>(std::ranges::count(shape, '9'));
  constexpr std::size_t most_digits = 18;
  if (text == "true" || text == "false") {
    return {Kind::Boolean};
  }
  if (shape.starts_with("9999-99-99")) {
    const bool zoned = shape.find_first_of("Z+-", sizeof "9999-99-99") != std::string::npos;
    return {digits == 8 ? Kind::Date : zoned ? Kind::TimestampTz : Kind::Timestamp};
  }
  const std::size_t point = shape.find('.');
  if (leading_zero || digits == 0 || digits > most_digits ||
      digits + (point == std::string::npos ? 0 : 1) != shape.size()) {
    return {Kind::Text};
  }
  return point == std::string::npos
             ? Type{Kind::Int64}
             : Type{Kind::Decimal, static_cast<int>(most_digits), static_cast<int>(digits - point)};
}

}  // namespace

Columns columns_for(const std::vector<ModelTest::Row>& rows) {
  std::map<std::string, std::optional<Type>> types;
  for (const ModelTest::Row& row : rows) {
    for (const auto& [name, value] : row) {
      std::optional<Type>& type = types[name];
      if (value) {
        type = common_type(type.value_or(type_of(*value)), type_of(*value)).value_or(Type{});
      }
    }
  }
  Columns columns;
  for (const auto& [name, type] : types) {
    columns.push_back({name, type.value_or(Type{})});
  }
  return columns;
}

std::string select_of(const Workspace& space, const Columns& columns,
                      const std::vector<ModelTest::Row>& rows, const Mention& where) {
  const auto select = [&](const ModelTest::Row& row) {
    std::map<std::string, std::string> values;
    for (const auto& [name, value] : row) {
      values[column_named(columns, {name, where.place}).name] =
          value ? space.dialect.literal(*value) : "null";
    }
    return "select " + join(columns, ", ", [&](const Column& column) {
             return space.cast(values.try_emplace(column.name, "null").first->second, column) +
                    " as " + quote_name(column.name);
           });
  };
  return rows.empty() ? select({}) + " where 1 = 0" : join(rows, " union all ", select);
}

TextTable comparable_rows(Session& session, const Columns& columns, const std::string& select) {
  TextTable rows = session.fetch(select);
  for (TextRow& row : rows) {
    for (std::size_t index = 0; index < columns.size(); ++index) {
      const Column& column = columns[index];
      std::optional<std::string>& cell = row[index];
      if (cell && (column.type.is_number() || column.native == "numeric") &&
          cell->find('.') != std::string::npos && cell->find_first_of("eE") == std::string::npos) {
        cell->erase(cell->find_last_not_of('0') + 1);
        cell->erase(cell->size() - (cell->ends_with('.') ? 1 : 0));
      } else if (cell && column.type.is(Kind::Boolean)) {
        cell = cell->starts_with('t') || cell == "1" ? "true" : "false";
      }
    }
  }
  std::ranges::sort(rows);
  return rows;
}

}  // namespace martsync
