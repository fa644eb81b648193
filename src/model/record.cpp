#include "model/record.h"

#include <nlohmann/json.hpp>

#include "data/zone.h"
#include "martsync/error.h"

namespace martsync {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceColumn, schema, table, column, source_name, copied, mask)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelRecord, kind, fingerprint, inputs, writes, key, total_types,
                                   looked_up, origins, last_key, versions, refilled, period)

ModelRecord ModelRecord::of(const TableState& state) {
  try {
    return !is_model(state) || state.position.empty()
               ? ModelRecord{}
               : nlohmann::json::parse(state.position).get<ModelRecord>();
  } catch (const nlohmann::json::exception& error) {
    throw Error("the record of " + state.name + " in martsync.tables is damaged: " + error.what());
  }
}

std::string ModelRecord::text() const { return nlohmann::json(*this).dump(); }

std::string ModelRecord::writes_entry(const TableName& table) {
  return "[" + nlohmann::json::array({table.schema, table.name}).dump() + ",";
}

std::string period_of(Instant instant, Period period, const std::string& zone) {
  cctz::civil_day day(
      cctz::convert(std::chrono::floor<std::chrono::seconds>(instant), load_zone(zone)));
  if (period == Period::Week) {
    day = cctz::prev_weekday(day + 1, cctz::weekday::monday);
  } else if (period != Period::Day) {
    const int months = period == Period::Month ? 1 : period == Period::Quarter ? 3 : 12;
    day = cctz::civil_day(day.year(), day.month() - (day.month() - 1) % months, 1);
  }
  return cctz::format("%E4Y-%m-%d", cctz::convert(day, cctz::utc_time_zone()),
                      cctz::utc_time_zone());
}

std::string why_behind(const ModelSettings& model, const std::string& fingerprint,
                       const std::string& zone, const States& states, Instant instant) {
  const auto state = states.find(model.target);
  const ModelRecord record = state == states.end() ? ModelRecord{} : ModelRecord::of(state->second);
  if (record.kind.empty()) {
    return "it has not been built yet";
  }
  if (record.fingerprint != fingerprint) {
    return record.fingerprint.empty() ? "it has been masked or rolled back"
                                      : "its SQL or its settings have changed";
  }
  for (const auto& [name, changed_at] : record.inputs) {
    const auto input = states.find({name.first, name.second});
    if (input == states.end() || !input->second.definition ||
        input->second.definition->changed_at != changed_at ||
        (record.writes.contains(name) && record.writes.at(name) != input->second.source_rows)) {
      return name.first + "." + name.second + " has changed since it was built";
    }
  }
  if (model.kind == ModelKind::Periodic && period_of(instant, model.period, zone) > record.period) {
    return "its period has ended";
  }
  return "";
}

}  // namespace martsync
