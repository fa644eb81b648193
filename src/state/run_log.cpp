#include "state/run_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "data/json.h"
#include "state/run_record_json.h"
#include "state/store.h"

namespace martsync {
namespace {

template <typename Number>
std::string or_null(const std::optional<Number>& number) {
  if constexpr (std::is_floating_point_v<Number>) {
    return number ? fmt::format("{:.3f}", *number) : "null";
  }
  return number ? std::to_string(*number) : "null";
}

/// An engine's message may hold any byte, and a warehouse takes only text.
std::string storable(std::string text) {
  std::ranges::replace(text, '\0', ' ');
  return as_utf8(text);
}

}  // namespace

void complete_run(Warehouse& warehouse, RunRecord& run) {
  std::map<std::string, std::size_t> places;
  for (std::size_t place = 0; place < run.tables.size(); ++place) {
    places.emplace(run.tables[place].name, place);
  }
  const auto source_failed = [&](const std::string& source) {
    return std::ranges::any_of(run.faults, [&](const RunRecord::Fault& fault) {
      return fault.of == RunRecord::Fault::Of::Source && fault.name == source;
    });
  };
  for (const TextRow& row : warehouse.session()->fetch(fmt::format(
           "select name, source, synced_at, row_count, case when error is null then 0 else 1 end "
           "from {} order by synced_at",
           StateStore(warehouse).table("tables")))) {
    const std::string name = row[0].value_or("");
    const std::string source = row[1].value_or("");
    if (!places.contains(name)) {
      if (row[4] != "1" || !source_failed(source)) {
        continue;
      }
      places.emplace(name, run.tables.size());
      run.tables.push_back({name, source, "failed"});
    }
    RunRecord::Table& table = run.tables[places.at(name)];
    table.source = source;
    if (row[2]) {
      const std::chrono::duration<double> lag = run.ended_at() - parse_instant(*row[2]);
      table.lag_seconds = std::max(0.0, lag.count());
      table.rows = table.rows.value_or(std::stoll(row[3].value_or("0")));
    }
  }
}

void write_run(Warehouse& warehouse, const std::string& project, const RunRecord& run) {
  const std::atomic<std::int64_t> id = run.id;
  StateStore store(warehouse, &id);
  std::vector<std::string> tables;
  tables.reserve(run.tables.size());
  for (const RunRecord::Table& table : run.tables) {
    tables.push_back(fmt::format(
        "({}, {}, {}, {}, {}, {}, {}, {}, {:.3f}, {}, {})", run.id,
        warehouse.dialect().literal(storable(table.name)), store.text_or_null(table.outcome),
        store.text_or_null(table.method), table.inserted, table.updated, table.deleted,
        or_null(table.rows), table.seconds, or_null(table.lag_seconds), or_null(table.log_bytes)));
  }
  std::vector<StateStore::Entry> entries;
  entries.reserve(run.faults.size());
  for (const auto& [of, name, error] : run.faults) {
    entries.push_back({storable(name), {"error", storable(error.text())}, error.step, error.code});
  }
  const RunRecord::Table total = run.total();
  const Lease<Session> session = warehouse.session();
  Transaction transaction(*session);
  session->execute(fmt::format(
      "insert into {} values ({}, {}, {}, {}, {}, {:.3f}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {})",
      store.table("runs"), run.id, store.text_or_null(project), store.text_or_null(run.command),
      store.text_or_null(run.schedule), store.instant(run.started_at()), run.seconds,
      store.text_or_null(run.outcome()), run.tables.size(), run.changed_count(), run.failed_count(),
      total.inserted, total.updated, total.deleted, or_null(total.rows), or_null(total.lag_seconds),
      run.batches == 0 ? "null" : std::to_string(run.batches)));
  StateStore::insert(*session, store.table("run_tables"), tables);
  store.log(*session, run.ended_at(), entries);
  transaction.commit();
}

void trim_runs(Warehouse& warehouse, const std::string& project,
               std::chrono::milliseconds retention) {
  const StateStore store(warehouse);
  const Instant limit = now() - retention;
  const auto older_than = [&](Instant at) {
    return fmt::format("from {} where project = {} and id < {}", store.table("runs"),
                       store.text_or_null(project), at.time_since_epoch().count());
  };
  const Lease<Session> session = warehouse.session();
  if (session->count("select count(*) " + older_than(limit - retention / 20)) == 0) {
    return;
  }
  Transaction transaction(*session);
  session->execute(fmt::format("delete from {} where run_id < {} and run_id in (select id {})",
                               store.table("run_tables"), limit.time_since_epoch().count(),
                               older_than(limit)));
  session->execute(fmt::format("delete from {} where run_id in (select id {})",
                               store.table("events"), older_than(limit)));
  session->execute("delete " + older_than(limit));
  // What a killed run left.
  session->execute(
      fmt::format("delete from {} where run_id < {} and run_id not in (select id from {})",
                  store.table("events"), limit.time_since_epoch().count(), store.table("runs")));
  transaction.commit();
}

}  // namespace martsync
