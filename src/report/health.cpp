#include "report/health.h"

#include "report/alerter.h"
#include "run/status.h"

namespace martsync {

Health Health::of(const ProjectSettings& project, Instant at, std::vector<TableStatus> tables,
                  std::optional<Error> unread) {
  age(tables, at);
  AlertStanding standing = alert_standing(project);
  return {at, std::move(tables), std::move(unread), std::move(standing.open), standing.why_unsent};
}

std::vector<std::string> Health::problems() const {
  std::vector<std::string> lines;
  // Another program that has the file for a while is no fault until a run fails on it.
  if (unread && (unread->code != "locked" || tables.empty())) {
    lines.push_back("The warehouse cannot be read: " + unread->message);
  }
  for (const Alert& fault : faults) {
    if (!shows_in_status(fault)) {
      lines.push_back(fault.what);
    }
  }
  if (!why_unsent.empty()) {
    lines.emplace_back("Alerts cannot be sent");
  }
  for (const TableStatus& table : tables) {
    if (table.state != "ok" && table.state != "never synced" && table.state != "no longer synced") {
      lines.push_back(table.name + ": " + table.state);
    }
  }
  return lines;
}

bool shows_in_status(const Alert& fault) {
  return fault.kind == "table" || fault.kind == "guard" || fault.kind == "drift" ||
         fault.kind == "check" || fault.kind == "stale";
}

}  // namespace martsync
