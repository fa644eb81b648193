#include "martsync/run_record.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "data/json.h"
#include "state/run_record_json.h"

namespace martsync {

Instant RunRecord::ended_at() const {
  return started_at() + std::chrono::microseconds(static_cast<std::int64_t>(seconds * 1e6));
}

std::string RunRecord::outcome() const {
  return interrupted ? "interrupted" : faults.empty() ? "ok" : "failed";
}

RunRecord::Table RunRecord::total() const {
  Table sum;
  for (const Table& table : tables) {
    sum.inserted += table.inserted;
    sum.updated += table.updated;
    sum.deleted += table.deleted;
    if (table.rows) {
      sum.rows = sum.rows.value_or(0) + *table.rows;
    }
    sum.lag_seconds = std::max(sum.lag_seconds, table.lag_seconds);
  }
  return sum;
}

std::int64_t RunRecord::changed_count() const {
  return std::ranges::count(tables, "synced", &Table::outcome) +
         std::ranges::count(tables, "repaired", &Table::outcome);
}

std::int64_t RunRecord::failed_count() const {
  return std::ranges::count(tables, "failed", &Table::outcome) +
         std::ranges::count(tables, "differs", &Table::outcome);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Error, message, hint, code, step)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunRecord::Fault, of, name, error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunRecord::Table, name, source, outcome, method, inserted,
                                   updated, deleted, rows, seconds, lag_seconds, log_bytes)

void to_json(nlohmann::json& json, const RunRecord& run) {
  json = {{"id", run.id},           {"command", run.command}, {"schedule", run.schedule},
          {"seconds", run.seconds}, {"batches", run.batches}, {"interrupted", run.interrupted},
          {"tables", run.tables},   {"faults", run.faults}};
}

void from_json(const nlohmann::json& json, RunRecord& run) {
  json.at("id").get_to(run.id);
  json.at("command").get_to(run.command);
  json.at("schedule").get_to(run.schedule);
  json.at("seconds").get_to(run.seconds);
  json.at("batches").get_to(run.batches);
  json.at("interrupted").get_to(run.interrupted);
  json.at("tables").get_to(run.tables);
  json.at("faults").get_to(run.faults);
}

}  // namespace martsync
