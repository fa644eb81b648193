#include "model/periodic.h"

#include <fmt/format.h>

#include "data/sql_text.h"
#include "load/request.h"

namespace martsync {

void create_periodic(Workspace& space, const TableName& model, const Columns& columns) {
  const Dialect& dialect = space.dialect;
  const std::string definition = definition_of(dialect, columns);
  const bool partitioned = space.context.warehouse.abilities().has_partitions;
  if (partitioned) {
    space.session.execute(fmt::format("create table {} ({}) partition by list ({})",
                                      dialect.table(model), definition, is_open));
  }
  for (const bool open : {true, false}) {
    space.session.execute(fmt::format(
        "create table {} {}", dialect.table(open ? open_part_of(model) : closed_part_of(model)),
        partitioned ? fmt::format("partition of {} for values in ({})", dialect.table(model), open)
                    : "(" + definition + ")"));
  }
  if (!partitioned) {
    space.execute_all(join_parts(dialect, model, columns));
  }
}

std::vector<std::string> join_parts(const Dialect& dialect, const TableName& model,
                                    const Columns& columns) {
  // A view outlasts the name that its database has in this process.
  return {"drop view if exists " + dialect.table(model),
          fmt::format("create view {0} as select {1} from {2} union all select {1} from {3}",
                      dialect.table(model), join(qualified("", names_of(columns))),
                      dialect.Dialect::table(closed_part_of(model)),
                      dialect.Dialect::table(open_part_of(model)))};
}

bool close_period(Build& build) {
  Workspace& space = build.space;
  const auto period_at = [&](Instant instant) {
    return period_of(instant, build.settings.period, space.project.timezone);
  };
  const std::string present = period_at(space.context.instant);
  if (present <= build.record.period) {
    return false;
  }
  const std::string ended = std::exchange(build.record.period, present);
  if (ended.empty()) {
    return false;
  }
  const TableName open = open_part_of(build.model.target());
  const std::string values = join(build.columns, ", ", [&](const Column& column) {
    return column.name == is_open ? space.truth(false) : quote_name(column.name);
  });
  space.execute_all(
      {fmt::format("insert into {} ({}) select {} from {}",
                   space.dialect.table(closed_part_of(build.model.target())),
                   join(qualified("", names_of(build.columns))), values, space.dialect.table(open)),
       space.dialect.delete_from(open, "", "")});
  const Instant day_before = parse_instant(present + " 00:00:00") - std::chrono::hours(12);
  if (period_of(day_before, build.settings.period, "UTC") > ended) {
    build.events.push_back(
        {"period", fmt::format("no run saw the periods between {} and {}, so they hold no rows",
                               ended, present)});
  }
  return true;
}

std::string periodic_rows(Build& build) {
  const Workspace& space = build.space;
  std::string list =
      fmt::format("q.*, {} as {}, {} as {}", space.constant(build.record.period, Kind::Date),
                  period_column, space.truth(true), is_open);
  for (const ColumnState& column : space.states.at(build.model.target()).definition->columns) {
    if (column.retired) {
      list += ", " + space.cast("null", column.stored) + " as " + quote_name(column.stored.name);
    }
  }
  return fmt::format("select {} from {} q", list, build.rows.front());
}

}  // namespace martsync
