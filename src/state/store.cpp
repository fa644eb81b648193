#include "state/store.h"

#include <fmt/format.h>

#include <span>

#include "data/sql_text.h"
#include "state/format.h"

namespace martsync {
namespace {

constexpr const char* state_columns =
    "id, target_schema, target_name, name, source, definition, source_position, row_count, "
    "source_row_count, synced_at, error";

}  // namespace

States StateStore::read() {
  const Lease<Session> session = warehouse_.session();
  return version(*session) == 0 ? States{} : read_where(*session, "");
}

States StateStore::read(Session& session, const std::vector<TableName>& targets) {
  return read_where(session, is_one_of(targets));
}

bool StateStore::hold(Session& session, const TableName& target) {
  const std::string touch = fmt::format("update {} set row_count = row_count where {}",
                                        table("tables"), is_one_of({target}));
  // A run that the first waits for replaces the row, which the second then gets.
  for (int attempt = 0; attempt < 2; ++attempt) {
    if (session.execute(touch) > 0) {
      return true;
    }
  }
  return false;
}

void StateStore::mark_fresh(Session& session, const std::vector<TableName>& targets, Instant at) {
  session.execute(fmt::format("update {} set synced_at = {}, error = null where {}",
                              table("tables"), instant(at), is_one_of(targets)));
}

std::string StateStore::is_one_of(const std::vector<TableName>& targets) const {
  return "id in (" + join(targets, ", ", [&](const TableName& target) { return id(target); }) + ")";
}

States StateStore::read_where(Session& session, const std::string& condition) {
  States states;
  for (const TextRow& row : session.fetch(fmt::format("select {} from {}{}", state_columns,
                                                      table("tables"), where_clause(condition)))) {
    TableState state{
        {row[1].value_or(""), row[2].value_or("")}, row[3].value_or(""), row[4].value_or("")};
    if (row[5]) {
      state.definition = parse_definition(row[5].value_or(""));
    }
    state.position = row[6].value_or("");
    state.rows = std::stoll(row[7].value_or("0"));
    state.source_rows = std::stoll(row[8].value_or("0"));
    if (row[9]) {
      state.synced_at = parse_instant(row[9].value_or(""));
    }
    state.error = row[10];
    states.emplace(state.target, std::move(state));
  }
  return states;
}

int StateStore::version(Session& session) {
  if (!is_current_ && session.has_table({state_schema, "format"})) {
    const std::int64_t found = session.count("select max(version) from " + table("format"));
    if (found < 1 || found > format_version) {
      throw Error(
          fmt::format("the warehouse has format version {}, and this martsync knows none after {}",
                      found, format_version),
          "A newer martsync wrote it: upgrade this one. Nothing was changed.");
    }
    is_current_ = found == format_version;
    return static_cast<int>(found);
  }
  return is_current_ ? format_version : 0;
}

void StateStore::create() {
  if (version(*warehouse_.session()) == format_version) {
    return;
  }
  warehouse_.create_schemas({state_schema}, true);
  warehouse_.set_up([&](Session& session) {
    if (const int found = version(session); found < format_version) {
      migrate(warehouse_, session, found);
    }
  });
}

void StateStore::save(Session& session, const std::vector<TableState>& states) {
  if (states.empty()) {
    return;
  }
  session.execute(
      fmt::format("delete from {} where id in ({})", table("tables"),
                  join(states, ", ", [&](const TableState& state) { return id(state.target); })));
  std::vector<std::string> rows;
  rows.reserve(states.size());
  for (const TableState& state : states) {
    rows.push_back(fmt::format(
        "({}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {})", id(state.target),
        dialect_.literal(state.target.schema), dialect_.literal(state.target.name),
        dialect_.literal(state.name), dialect_.literal(state.source),
        state.definition ? dialect_.literal(to_json(*state.definition)) : "null",
        dialect_.literal(state.position), state.rows, state.source_rows, instant(state.synced_at),
        state.error ? dialect_.literal(*state.error) : "null"));
  }
  insert(session, fmt::format("{} ({})", table("tables"), state_columns), rows);
}

void StateStore::advance(Session& session, const std::vector<TableState>& states) {
  std::map<std::string, std::vector<std::string>> ids_by_assignment;
  for (const TableState& state : states) {
    ids_by_assignment[fmt::format("source_position = {}, synced_at = {}",
                                  dialect_.literal(state.position), instant(state.synced_at))]
        .push_back(id(state.target));
  }
  for (const auto& [assignment, ids] : ids_by_assignment) {
    session.execute(
        fmt::format("update {} set {} where id in ({})", table("tables"), assignment, join(ids)));
  }
}

void StateStore::forget(Session& session, const TableName& target) {
  session.execute(fmt::format("delete from {} where id = {}", table("tables"), id(target)));
}

void StateStore::save_errors(Session& session, const std::vector<TableState>& states) {
  for (const TableState& state : states) {
    if (session.execute(fmt::format("update {} set error = {} where id = {}", table("tables"),
                                    dialect_.literal(state.error.value_or("")),
                                    id(state.target))) == 0) {
      save(session, {{.target = state.target,
                      .name = state.name,
                      .source = state.source,
                      .error = state.error}});
    }
  }
}

void StateStore::log(Session& session, Instant at, const std::vector<Entry>& entries) {
  const std::int64_t run = run_id_ == nullptr ? 0 : run_id_->load();
  std::vector<std::string> rows;
  rows.reserve(entries.size());
  for (const Entry& entry : entries) {
    rows.push_back(fmt::format("({}, {}, {}, {}, {}, {}, {})", instant(at),
                               dialect_.literal(entry.table), dialect_.literal(entry.event.kind),
                               dialect_.literal(entry.event.message),
                               run == 0 ? "null" : std::to_string(run), text_or_null(entry.step),
                               text_or_null(entry.code)));
  }
  insert(session, table("events") + " (happened_at, name, kind, message, run_id, step, code)",
         rows);
}

void StateStore::log(Session& session, Instant at, const std::string& table_name,
                     const std::vector<Event>& events) {
  std::vector<Entry> entries;
  entries.reserve(events.size());
  for (const Event& event : events) {
    entries.push_back({table_name, event});
  }
  log(session, at, entries);
}

void StateStore::forget_errors(Session& session, const std::string& table_name) {
  session.execute(fmt::format("delete from {} where kind = 'error' and name = {}", table("events"),
                              dialect_.literal(table_name)));
}

void StateStore::insert(Session& session, const std::string& into,
                        const std::vector<std::string>& rows) {
  constexpr std::size_t at_once = 500;
  for (std::size_t first = 0; first < rows.size(); first += at_once) {
    const std::span some = std::span(rows).subspan(first, std::min(at_once, rows.size() - first));
    session.execute("insert into " + into + " values " + join(some));
  }
}

std::string StateStore::table(const std::string& name) const {
  return dialect_.table({state_schema, name});
}

std::string StateStore::id(const TableName& target) const {
  return dialect_.literal(quote_name(target.schema) + "." + quote_name(target.name));
}

std::string StateStore::instant(const std::optional<Instant>& at) const {
  return fmt::format("cast({} as {})", at ? dialect_.literal(to_text(*at)) : "null",
                     dialect_.type({"", {Kind::TimestampTz}}));
}

std::string StateStore::text_or_null(const std::string& text) const {
  return text.empty() ? "null" : dialect_.literal(text);
}

}  // namespace martsync
