#include "report/faults.h"

#include <fmt/format.h>

#include <set>

#include "data/digest.h"
#include "data/figures.h"
#include "data/sql_text.h"

namespace martsync {
namespace {

using Of = RunRecord::Fault::Of;

/// Opens and closes faults at one instant, and gathers the alerts.
class Update {
 public:
  Update(Faults& faults, Instant at, std::int64_t run_id)
      : open_(faults.open), at_(at.time_since_epoch().count()), run_id_(run_id) {}

  void tell(Alert alert) {
    alert.at = at_;
    alert.run_id = run_id_;
    alerts.push_back(std::move(alert));
  }
  void raise(const std::string& key, Alert alert) {
    raised_.insert(key);
    if (const auto known = open_.find(key);
        known != open_.end() && known->second.kind == alert.kind) {
      known->second.why = alert.why;
      return;
    }
    tell(std::move(alert));
    open_.insert_or_assign(key, alerts.back());
  }
  /// Does nothing to a fault that has just been raised. `how` follows the name.
  void resolve(const std::string& key, const std::string& how) {
    const auto known = open_.find(key);
    if (known == open_.end() || raised_.contains(key)) {
      return;
    }
    Alert alert = std::move(open_.extract(known).mapped());
    alert.why = fmt::format("This ends after {}: {}.",
                            rough_duration(static_cast<double>(at_ - alert.at) / 1e6), alert.what);
    const bool is_part = alert.kind == "warehouse" || alert.kind == "project";
    alert.what = (is_part ? "The " : "") + alert.name + " " + how;
    alert.state = Alert::State::Resolved;
    alert.to_do = "Nothing.";
    tell(std::move(alert));
  }
  [[nodiscard]] std::vector<std::pair<std::string, Alert>> open() const {
    return {open_.begin(), open_.end()};
  }

  std::vector<Alert> alerts;

 private:
  std::map<std::string, Alert>& open_;
  std::set<std::string> raised_;
  std::int64_t at_;
  std::int64_t run_id_;
};

/// Who owns what, as far as that is known after a run.
class Owners {
 public:
  Owners(const ProjectSettings& project, const EndedRun& ended) : project_(project) {
    for (const TableStatus& table : ended.statuses.value_or(std::vector<TableStatus>())) {
      tables_[table.name].insert(table.owners.begin(), table.owners.end());
      sources_[table.source].insert(table.owners.begin(), table.owners.end());
    }
  }
  [[nodiscard]] std::vector<std::string> of_table(const std::string& name) const {
    return tables_.contains(name) ? listed(tables_, name) : project_.settings_for({name}).owners;
  }
  [[nodiscard]] std::vector<std::string> of_source(const std::string& name) const {
    return sources_.contains(name) ? listed(sources_, name) : std::vector<std::string>();
  }

 private:
  using ByName = std::map<std::string, std::set<std::string>>;
  static std::vector<std::string> listed(const ByName& owners, const std::string& name) {
    return {owners.at(name).begin(), owners.at(name).end()};
  }

  const ProjectSettings& project_;
  ByName tables_;
  ByName sources_;
};

bool verifies(const RunRecord& run) { return run.command == "verify" || run.command == "repair"; }

Alert alert_for(const RunRecord& run, const RunRecord::Fault& fault, const Owners& owners) {
  const auto& [of, name, error] = fault;
  Alert alert{"table", name};
  const auto is = [&](const char* kind, const std::string& what, const std::string& to_do) {
    alert.kind = kind;
    alert.what = what;
    alert.to_do = error.hint.empty() ? to_do : error.hint;
  };
  const std::string check = "martsync check tries every connection and says how to mend each.";
  const std::string retried = "Mend the cause, and the next run tries again.";
  if (of == Of::Source) {
    is("source",
       error.step == "connect" ? "The source " + name + " is down"
                               : "The run of " + name + " stopped",
       check);
    alert.owners = owners.of_source(name);
  } else if (of == Of::Warehouse) {
    is("warehouse", "The warehouse cannot be written", check);
  } else if (of == Of::Project) {
    is("project", "The project file does not fit its sources", "Mend the project file.");
  } else {
    alert.owners = owners.of_table(name);
    if (error.code == "guard") {
      is("guard", "The guard stopped a mass delete in " + name, retried);
    } else if (error.code == "drift") {
      is("drift", name + " changed in its source, and is stopped", retried);
    } else if (error.code == "check") {
      is("check", "A check of " + name + " failed", retried);
    } else if (verifies(run)) {
      is("verify",
         name + (error.code == "verify" ? " differs from its source" : " could not be verified"),
         retried);
    } else {
      is("table", name + " failed to sync", retried);
    }
  }
  const std::string lead = name + ": ";
  alert.why = error.message.substr(error.message.starts_with(lead) ? lead.size() : 0);
  return alert;
}

std::string key_of(const RunRecord& run, const RunRecord::Fault& fault) {
  switch (fault.of) {
    case Of::Table:
      return (verifies(run) ? "verify " : "table ") + fault.name;
    case Of::Source:
      return "source " + fault.name;
    case Of::Project:
      return "project " + run.schedule;
    case Of::Warehouse:
      break;
  }
  return "warehouse";
}

void resolve_mended(Update& changes, const ProjectSettings& project, const RunRecord& run) {
  const bool whole =
      std::ranges::count(run.faults, Of::Table, &RunRecord::Fault::of) == std::ssize(run.faults);
  std::set<std::string> met;
  for (const RunRecord::Table& table : run.tables) {
    met.insert(table.name);
    if (table.outcome == "failed") {
      continue;
    }
    changes.resolve("source " + table.source, "is back");
    if (run.command != "verify") {
      changes.resolve("table " + table.name, "syncs again");
    }
    if (verifies(run) || run.command == "reload") {
      changes.resolve("verify " + table.name, "equals its source again");
    }
  }
  changes.resolve("warehouse", "can be written again");
  if (!whole) {
    return;
  }
  changes.resolve("project " + run.schedule, "fits its sources again");
  for (const auto& [key, alert] : changes.open()) {
    const bool of_table = key.starts_with("table ") || key.starts_with("verify ");
    if (run.covers_everything && of_table && !met.contains(alert.name)) {
      changes.resolve(key, "is no longer synced");
    } else if (run.covers_everything && alert.kind == "source") {
      changes.resolve(key, "is back");
    } else if (key.starts_with("project ") && key != "project " &&
               std::ranges::none_of(project.schedules, [&, key = key](const Schedule& schedule) {
                 return key == "project " + schedule.name.text;
               })) {
      changes.resolve(key, "no longer has that schedule");
    }
  }
}

void tell_of_events(Update& changes, std::map<std::string, std::string>& told,
                    const RunRecord::Table& table, const Owners& owners) {
  std::vector<std::string> messages;
  for (const Event& event : table.events) {
    if (event.kind == "drift" || event.kind == "heal" || event.message.contains("held back")) {
      messages.push_back(event.message);
    }
  }
  if (table.outcome == "repaired") {
    changes.tell({"verify", table.name, Alert::State::Notice,
                  table.name + " differed from its source, and was repaired",
                  fmt::format("{} missing, {} extra, {} different", with_commas(table.inserted),
                              with_commas(table.deleted), with_commas(table.updated)),
                  "Find out what else writes this table, or which changes its method misses.", 0, 0,
                  owners.of_table(table.name)});
  }
  if (messages.empty()) {
    told.erase(table.name);
    return;
  }
  const std::string why = join(messages, "; ");
  if (std::exchange(told[table.name], digest(why)) != digest(why)) {
    const bool healed =
        std::ranges::count(table.events, "heal", &Event::kind) == std::ssize(messages);
    changes.tell(
        {"drift", table.name, Alert::State::Notice,
         table.name + (healed ? " was out of step, and was healed" : " changed in its source"), why,
         "See that the reports which read it still hold.", 0, 0, owners.of_table(table.name)});
  }
}

void judge_logs(Update& changes, const ProjectSettings& project, const RunRecord& run,
                const Owners& owners) {
  std::map<std::string, std::int64_t> held;
  for (const RunRecord::Table& table : run.tables) {
    if (table.log_bytes) {
      held[table.source] = std::max(held[table.source], *table.log_bytes);
    }
  }
  const std::int64_t most = project.alerts.max_log_bytes;
  for (const auto& [source, bytes] : held) {
    if (bytes > most) {
      changes.raise(
          "log " + source,
          {"log", source, Alert::State::Firing, source + " holds too much log for martsync",
           fmt::format("it holds {}, and max_log is {}", rough_size(bytes), rough_size(most)),
           "Mend the tables that are behind before its disk fills. martsync detach frees "
           "the log at once.",
           0, 0, owners.of_source(source)});
    } else if (bytes <= most / 2) {
      changes.resolve("log " + source, "holds little log again");
    }
  }
}

}  // namespace

std::vector<Alert> Faults::after_run(const ProjectSettings& project, const EndedRun& ended,
                                     Instant at) {
  const RunRecord& run = ended.record;
  if (run.interrupted || run.command == "rollback") {
    return {};
  }
  const Owners owners(project, ended);
  Update changes(*this, run.ended_at(), run.id);
  for (const RunRecord::Fault& fault : run.faults) {
    changes.raise(key_of(run, fault), alert_for(run, fault, owners));
  }
  resolve_mended(changes, project, run);
  for (const RunRecord::Table& table : run.tables) {
    tell_of_events(changes, told, table, owners);
  }
  judge_logs(changes, project, run, owners);
  if (ended.statuses) {
    std::ranges::move(at_time(*ended.statuses, at), std::back_inserter(changes.alerts));
  }
  return changes.alerts;
}

std::vector<Alert> Faults::at_time(const std::vector<TableStatus>& tables, Instant at) {
  const auto in_words = [](auto time) {
    return rough_duration(std::chrono::duration<double>(time).count());
  };
  Update changes(*this, at, 0);
  for (const TableStatus& table : tables) {
    if (table.stale_at().value_or(at) < at) {
      changes.raise("stale " + table.name,
                    {"stale", table.name, Alert::State::Firing, table.name + " is stale",
                     fmt::format("it shows its source as it was {} ago, and its freshness is {}",
                                 in_words(at - *table.synced_at), in_words(*table.freshness)),
                     table.last_error
                         ? "Mend its last failure, which martsync status shows."
                         : "See that a schedule covers it often enough, and that runs end in time.",
                     0, 0, table.owners});
    }
  }
  for (const auto& [key, alert] : changes.open()) {
    if (alert.kind == "stale") {
      changes.resolve(key, "is no longer stale");
    }
  }
  return changes.alerts;
}

std::vector<Alert> Faults::after_reload(const std::optional<Error>& error, Instant at) {
  Update changes(*this, at, 0);
  if (error) {
    changes.raise("reload", {"project", "project file", Alert::State::Firing,
                             "The new project file was refused", error->text(),
                             "serve goes on with the old one. Mend the file and reload again."});
  }
  changes.resolve("reload", "has been taken");
  return changes.alerts;
}

}  // namespace martsync
