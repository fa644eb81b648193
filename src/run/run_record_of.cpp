#include "run/run_record_of.h"

#include <fmt/format.h>

#include <map>

namespace martsync {
namespace {

using Of = RunRecord::Fault::Of;

void add_fault(RunRecord& run, Of of, const std::string& name, Error error) {
  if (error.cause == Error::Cause::Cancelled) {
    run.interrupted = true;
    return;
  }
  if (error.code == "guard" || error.code == "check" || error.code == "drift") {
    error.step = error.code;
  } else if (error.code == "locked") {
    error.step = "lock";
  } else if (error.step.empty()) {
    error.step = of == Of::Project ? "plan" : run.command;
  }
  if (std::ranges::none_of(run.faults, [&](const RunRecord::Fault& fault) {
        return fault.name == name && fault.error.message == error.message;
      })) {
    run.faults.push_back({of, name, std::move(error)});
  }
}

/// Its samples stay out: they are values, which may be masked one day.
Error difference(const TableVerdict& table) {
  Error error(fmt::format("{}: differs from its source: {} missing, {} extra, {} different",
                          table.name, with_commas(table.missing), with_commas(table.extra),
                          with_commas(table.different)),
              "martsync verify names the rows, and verify --repair mends them.");
  error.code = "verify";
  error.step = "verify";
  return error;
}

}  // namespace

void add_to_record(RunRecord& run, const ProjectSettings& project,
                   const Report<TableResult>& report) {
  std::map<std::string, std::size_t> places;
  for (std::size_t place = 0; place < run.tables.size(); ++place) {
    places.emplace(run.tables[place].name, place);
  }
  for (const TableResult& result : report.tables) {
    const auto [place, is_new] = places.emplace(result.name, run.tables.size());
    if (is_new) {
      run.tables.push_back({result.name, result.source, "unchanged"});
    }
    RunRecord::Table& table = run.tables[place->second];
    table.method = result.method;
    table.inserted += result.inserted;
    table.updated += result.updated;
    table.deleted += result.deleted;
    table.seconds += result.seconds;
    table.log_bytes = result.log_bytes ? result.log_bytes : table.log_bytes;
    table.events.insert(table.events.end(), result.events.begin(), result.events.end());
    if (result.error) {
      table.outcome = "failed";
      add_fault(run, Of::Table, result.name, *result.error);
    } else {
      table.outcome = result.changed ? "synced" : table.outcome;
      table.rows = result.rows;
    }
  }
  for (const Error& error : report.errors) {
    add_to_record(run, project, error);
  }
}

void add_to_record(RunRecord& run, const ProjectSettings& project,
                   const Report<TableVerdict>& report) {
  for (const TableVerdict& verdict : report.tables) {
    RunRecord::Table& table = run.tables.emplace_back(RunRecord::Table{verdict.name, "", "equal"});
    table.method = "compare";
    if (verdict.error) {
      table.outcome = "failed";
      add_fault(run, Of::Table, verdict.name, *verdict.error);
    } else if (verdict.repaired) {
      table.outcome = "repaired";
      table.inserted = verdict.missing;
      table.updated = verdict.different;
      table.deleted = verdict.extra;
    } else if (!verdict.equal) {
      table.outcome = "differs";
      add_fault(run, Of::Table, verdict.name, difference(verdict));
    }
  }
  for (const Error& error : report.errors) {
    add_to_record(run, project, error);
  }
}

void add_to_record(RunRecord& run, const ProjectSettings& project, const Error& error) {
  if (error.cause == Error::Cause::Usage) {
    add_fault(run, Of::Project, "project", error);
    return;
  }
  for (const SourceSettings& source : project.sources) {
    const std::string lead = source.name + ": ";
    if (error.message.starts_with(lead) && !error.message.starts_with(lead + "warehouse: ")) {
      add_fault(run, Of::Source, source.name, error);
      return;
    }
  }
  add_fault(run, Of::Warehouse, "warehouse", error);
}

}  // namespace martsync
