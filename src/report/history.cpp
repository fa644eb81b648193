#include "report/history.h"

#include <fmt/format.h>

#include "data/json.h"
#include "data/sql_text.h"
#include "state/format.h"

namespace martsync {
namespace {

using Json = nlohmann::json;

/// What people call an event: an error goes by its step, where that says what sort it is.
constexpr const char* sort_of_event =
    "case when kind <> 'error' then kind "
    "when step in ('connect', 'lock', 'guard', 'drift', 'check', 'verify') then step "
    "else 'failure' end";

std::vector<std::string> run_columns() {
  return {"#id",      "project",      "command",        "schedule",      "#seconds",
          "outcome",  "#table_count", "#changed_count", "#failed_count", "#inserted",
          "#updated", "#deleted",     "#lag_seconds",   "#batches"};
}

std::vector<std::string> table_columns() {
  return {"#run_id",  "name",       "outcome",  "method",       "#inserted", "#updated",
          "#deleted", "#row_count", "#seconds", "#lag_seconds", "#log_bytes"};
}

Json value_of(char form, const std::optional<std::string>& cell) {
  if (!cell || (form != '#' && form != '@')) {
    return cell;
  }
  if (form == '@') {
    return parse_instant(*cell).time_since_epoch().count();
  }
  return cell->find_first_of(".eE") == std::string::npos ? Json(std::stoll(*cell))
                                                         : Json(std::stod(*cell));
}

}  // namespace

History::History(Warehouse& warehouse)
    : dialect_(warehouse.dialect()),
      store_(warehouse),
      session_(warehouse.session()),
      exists_(store_.version(*session_) == format_version) {}

Json History::runs(std::int64_t before, bool only_failed, int most) {
  const std::string where =
      both(before == 0 ? "" : fmt::format("id < {}", before), only_failed ? "outcome <> 'ok'" : "");
  return select(run_columns(), store_.table("runs") + where_clause(where) + " order by id desc",
                most);
}

Json History::run(std::int64_t id) {
  const Json found =
      select(run_columns(), fmt::format("{} where id = {}", store_.table("runs"), id));
  if (found.empty()) {
    return nullptr;
  }
  const std::string of_run = fmt::format("run_id = {}", id);
  return {{"run", found.front()},
          {"tables", select(table_columns(), store_.table("run_tables") + " where " + of_run)},
          {"events", newest_events(of_run, 2000)}};
}

Json History::outcomes(const Json& runs) {
  std::map<std::string, std::size_t> places;
  for (const Json& run : runs) {
    places.emplace(run.at("id").dump(), runs.size() - 1 - places.size());
  }
  std::map<std::string, std::string> letters;
  for (const TextRow& row : runs.empty()
                                ? TextTable()
                                : session_->fetch(fmt::format(
                                      "select name, run_id, outcome from {} where run_id >= {}",
                                      store_.table("run_tables"), runs.back().at("id").dump()))) {
    if (const auto place = places.find(row[1].value_or("")); place != places.end()) {
      const bool failed = row[2] == "failed" || row[2] == "differs";
      const bool wrote = row[2] == "synced" || row[2] == "repaired";
      letters.try_emplace(row[0].value_or(""), runs.size(), '-').first->second[place->second] =
          failed  ? 'f'
          : wrote ? 's'
                  : 'u';
    }
  }
  return letters;
}

Json History::series(const std::string& name, Instant since, std::chrono::microseconds step) {
  const char* id = name.empty() ? "id" : "run_id";
  const std::string start = fmt::format("{0} - {0} % {1}", id, step.count());
  // A sum of batches lasts as long as its period, which says nothing.
  const std::string seconds =
      name.empty() ? "case when batches is null then seconds end" : "seconds";
  const std::string rows = name.empty() ? store_.table("runs") + " where command <> 'verify'"
                                        : store_.table("run_tables") +
                                              " where outcome not in ('equal', 'differs') and " +
                                              is("name", name);
  return select(
      {"#at=" + start, "#runs=count(*)",
       "#failed=sum(case when outcome = 'failed' then 1 else 0 end)", "#inserted=sum(inserted)",
       "#updated=sum(updated)", "#deleted=sum(deleted)", "#seconds=avg(" + seconds + ")",
       "#longest=max(" + seconds + ")", "#lag=max(lag_seconds)", "#rows=max(row_count)"},
      fmt::format("{} and {} >= {} group by {} order by 1", rows, id,
                  since.time_since_epoch().count(), start));
}

Json History::table(const std::string& name, const std::string& source) {
  const std::string of_source = source.empty() ? "" : " or " + is("name", source);
  return {{"runs", select(table_columns(),
                          store_.table("run_tables") + " where " + is("name", name) +
                              " order by run_id desc",
                          20)},
          {"events", newest_events(is("name", name) + of_source, 20)}};
}

Json History::events(const EventFilter& filter) {
  const std::string day = "cast(happened_at as date)";
  const std::string in_range = both("happened_at >= " + store_.instant(filter.since),
                                    filter.errors_only ? "kind = 'error'" : "");
  const std::string of_name = filter.name.empty() ? "" : is("name", filter.name);
  const std::string of_kind = filter.kind.empty() ? "" : is(sort_of_event, filter.kind);
  std::string of_day;
  if (!filter.day.empty()) {
    const Instant start = parse_instant(filter.day + " 00:00:00");
    of_day = fmt::format("happened_at >= {} and happened_at < {}", store_.instant(start),
                         store_.instant(start + std::chrono::days(1)));
  }
  // Each count leaves out its own filter, so that the other choices stay in sight.
  const auto counts = [&](const std::string& by, const std::string& one, const std::string& other,
                          int most) {
    return select({"key=" + by, "#count=count(*)"},
                  fmt::format("{} where {} group by {} order by 2 desc, 1", store_.table("events"),
                              both(in_range, both(one, other)), by),
                  most);
  };
  return {{"by_day", counts(day, of_name, of_kind, 0)},
          {"by_kind", counts(sort_of_event, of_name, of_day, 0)},
          {"by_name", counts("name", of_kind, of_day, 10)},
          {"events", newest_events(both(both(in_range, of_day), both(of_name, of_kind)), 200)}};
}

Json History::select(const std::vector<std::string>& columns, const std::string& from, int most) {
  Json items = Json::array();
  if (!exists_) {
    return items;
  }
  std::vector<std::string> names;
  std::vector<std::string> list;
  for (const std::string& column : columns) {
    const std::string plain = column.substr(column.find_first_not_of("#@"));
    const std::size_t equals = plain.find('=');
    names.push_back(plain.substr(0, equals));
    list.push_back(equals == std::string::npos
                       ? plain
                       : fmt::format("{} as c{}", plain.substr(equals + 1), list.size()));
  }
  const std::string sql = "select " + join(list) + " from " + from;
  for (const TextRow& row : session_->fetch(most == 0 ? sql : dialect_.first_rows(sql, most))) {
    Json& item = items.emplace_back();
    for (std::size_t place = 0; place < row.size(); ++place) {
      item[names[place]] = value_of(columns[place].front(), row[place]);
    }
  }
  return items;
}

Json History::newest_events(const std::string& where, int most) {
  return select({"@at=happened_at", "name", "kind", std::string("sort=") + sort_of_event, "step",
                 "code", "message", "#run_id"},
                store_.table("events") + " where " + where + " order by happened_at desc, name",
                most);
}

std::string History::is(const char* column, const std::string& text) const {
  if (text.contains('\0') || as_utf8(text) != text) {
    throw Error::usage("a name must be text");
  }
  return fmt::format("{} = {}", column, dialect_.literal(text));
}

}  // namespace martsync
