#include "model/calendar.h"

#include <fmt/format.h>

#include "data/sql_text.h"
#include "engine/connection.h"
#include "load/masks.h"
#include "model/build.h"

namespace martsync {

std::string calendar_days(Workspace& space, const ModelSettings& calendar) {
  const std::vector<std::pair<Column, std::string>> parts{
      {{calendar.surrogate_key, {Kind::Int32}},
       fmt::format("coalesce(year(d) * 10000 + month(d) * 100 + day(d), {})", unknown_member)},
      {{calendar_day, {Kind::Date}}, "d"},
      {{"year", {Kind::Int32}}, "year(d)"},
      {{"quarter", {Kind::Int32}}, "quarter(d)"},
      {{"month", {Kind::Int32}}, "month(d)"},
      {{"month_name", {Kind::Text}}, "monthname(d)"},
      {{"day", {Kind::Int32}}, "day(d)"},
      {{"day_of_year", {Kind::Int32}}, "dayofyear(d)"},
      {{"day_of_week", {Kind::Int32}}, "isodow(d)"},
      {{"day_name", {Kind::Text}}, "dayname(d)"},
      {{"iso_year", {Kind::Int32}}, "isoyear(d)"},
      {{"iso_week", {Kind::Int32}}, "week(d)"},
      {{"is_weekend", {Kind::Boolean}}, "isodow(d) > 5"},
  };
  Scan scan;
  std::vector<std::string> nulls;
  std::vector<std::string> values;
  for (const auto& [column, value] : parts) {
    scan.columns.push_back(column);
    nulls.push_back(space.cast("null", column) + " as " + quote_name(column.name));
    values.push_back(fmt::format("cast({} as {})", value, column.type.text()));
  }
  const TableName days = space.staging.compute("select " + join(nulls) + " where 1 = 0").table;
  engine::Connection engine(space.context.masker.engine());
  space.session.load(
      days, scan,
      *engine.read(fmt::format(
          "select {} from (select generate_series::date as d from generate_series({}::timestamp, "
          "{}::timestamp, interval 1 day) union all select null)",
          join(values), quote_text(calendar.start), quote_text(calendar.end))));
  return space.dialect.table(days);
}

}  // namespace martsync
