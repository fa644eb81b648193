#include "report/metrics.h"

#include <fmt/format.h>

#include "data/json.h"

namespace martsync {
namespace {

std::string label(const char* name, const std::string& value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char c : as_utf8(value)) {
    text += c == '\n' ? "\\n" : c == '\\' || c == '"' ? std::string{'\\', c} : std::string{c};
  }
  return text + '"';
}

double seconds_of(std::chrono::microseconds time) {
  return std::chrono::duration<double>(time).count();
}

class Exposition {
 public:
  /// The samples that follow belong to this one.
  void family(const std::string& name, const char* help) {
    name_ = "martsync_" + name;
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                        name.ends_with("_total") ? "counter" : "gauge");
  }
  template <typename Number>
  void sample(const std::string& labels, Number value) {
    text += fmt::format("{}{} {}\n", name_, labels.empty() ? "" : "{" + labels + "}", +value);
  }
  void samples(const char* by, const std::map<std::string, std::int64_t>& values) {
    for (const auto& [name, value] : values) {
      sample(label(by, name), value);
    }
  }

  std::string text;

 private:
  std::string name_;
};

void add_tables(Exposition& out, const std::vector<TableStatus>& all) {
  // A name that has had two copies is one series: the copy that is synced.
  std::map<std::string, const TableStatus*> tables;
  for (const TableStatus& table : all) {
    if (table.state != "no longer synced") {
      tables.emplace(label("table", table.name) + "," + label("source", table.source), &table);
    }
  }
  using Value = std::optional<double>;
  const auto each = [&](const char* name, const char* help, Value (*value)(const TableStatus&)) {
    out.family(name, help);
    for (const auto& [labels, table] : tables) {
      if (const Value number = value(*table)) {
        out.sample(labels, *number);
      }
    }
  };
  each("table_ok", "1 if the table's last run succeeded and it is not stale.",
       [](const TableStatus& table) { return Value(table.state == "ok" ? 1 : 0); });
  each("table_rows", "Live rows in the table.",
       [](const TableStatus& table) { return Value(table.rows); });
  each("table_lag_seconds", "The age of the source instant that the table shows.",
       [](const TableStatus& table) { return table.lag_seconds; });
  each("table_freshness_seconds", "The lag at which the table is stale.",
       [](const TableStatus& table) {
         return table.freshness ? Value(seconds_of(*table.freshness)) : Value();
       });
}

}  // namespace

void Tally::add(const RunRecord& run) {
  const RunRecord::Table total = run.total();
  ++runs[run.outcome()];
  rows["inserted"] += total.inserted;
  rows["updated"] += total.updated;
  rows["deleted"] += total.deleted;
  for (const RunRecord::Table& table : run.tables) {
    if (table.log_bytes) {
      log_bytes[table.source] = *table.log_bytes;
    }
  }
  RunRecord& kept = last[run.schedule.empty() ? run.command : run.schedule] = run;
  kept.tables.clear();
  kept.faults.resize(std::min<std::size_t>(kept.faults.size(), 1));
}

std::string metrics_text(const Health& health, const Activity& activity, const Tally& tally) {
  Exposition out;
  out.family("healthy", "1 if /healthz finds nothing wrong.");
  out.sample("", health.problems().empty());
  out.family("warehouse_readable", "0 if the figures of tables are from an earlier look.");
  out.sample("", !health.unread);
  out.family("alerts_failing", "1 if alerts wait because they could not be sent.");
  out.sample("", !health.why_unsent.empty());
  add_tables(out, health.tables);
  out.family("source_log_bytes", "Change log that the source holds for martsync.");
  out.samples("source", tally.log_bytes);
  out.family("runs_total", "Runs since serve started.");
  out.samples("outcome", tally.runs);
  out.family("rows_total", "Rows written since serve started.");
  out.samples("change", tally.rows);
  out.family("last_run_ok", "1 if the schedule's last run succeeded.");
  for (const auto& [name, run] : tally.last) {
    out.sample(label("schedule", name), run.outcome() == "ok");
  }
  out.family("last_run_duration_seconds", "How long the schedule's last run took.");
  for (const auto& [name, run] : tally.last) {
    out.sample(label("schedule", name), run.seconds);
  }
  out.family("last_run_timestamp_seconds", "When the schedule's last run started.");
  for (const auto& [name, run] : tally.last) {
    out.sample(label("schedule", name), seconds_of(run.started_at().time_since_epoch()));
  }
  out.family("next_run_timestamp_seconds", "When the schedule is next due.");
  for (const Activity::Plan& plan : activity.plans) {
    out.sample(label("schedule", plan.schedule), seconds_of(plan.next.time_since_epoch()));
  }
  return std::move(out.text);
}

}  // namespace martsync
