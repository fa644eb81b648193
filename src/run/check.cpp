#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "run/commands.h"
#include "run/preview.h"
#include "run/retry.h"
#include "state/store.h"

namespace martsync {

std::vector<Finding> check(const ProjectSettings& project, Control& control) {
  ProjectSettings once = project;
  for (SourceSettings& source : once.sources) {
    source.retry.attempts = 1;
  }
  std::vector<Finding> findings;
  const auto failed = [&](const std::string& subject, const Error& error) {
    if (error.cause != Error::Cause::Failure) {
      throw Error(error);
    }
    const std::string lead = subject + ": ";
    findings.push_back({subject, false,
                        error.message.substr(error.message.starts_with(lead) ? lead.size() : 0),
                        error.hint});
  };
  // The sources are still worth checking where the warehouse does not open, against an empty one.
  const std::optional<Error> closed = failure_of([&] {
    StateStore(*connect_warehouse(once, WarehouseOptions::Access::Inspect, control)).read();
  });
  if (closed) {
    once.warehouse = Url::parse("duckdb::memory:", {});
    once.grants.clear();
  }

  Run run(once, {}, WarehouseOptions::Access::Inspect, control);
  std::set<std::string> schemas{state_schema};
  for (const Survey& survey : run.surveys()) {
    if (!survey.failure) {
      findings.push_back(
          {survey.settings->name, true,
           fmt::format("{}; {} {} to sync", survey.source->description(), survey.selected.size(),
                       survey.selected.size() == 1 ? "table" : "tables")});
    }
    for (const TableRequest* table : survey.selected) {
      schemas.insert(table->target.schema);
    }
  }
  for (const ModelSettings& model : project.models) {
    schemas.insert(model.target.schema);
  }
  const Report<TablePreview> report = preview(run, {});
  for (const Survey& survey : run.surveys()) {
    if (survey.failure) {
      failed(survey.settings->name, *survey.failure);
    }
  }
  for (const TablePreview& table : report.tables) {
    if (table.error) {
      failed(table.name, *table.error);
    }
  }
  if (closed) {
    failed("warehouse", *closed);
  } else {
    std::ranges::move(run.warehouse().check({schemas.begin(), schemas.end()}, project.grants),
                      std::back_inserter(findings));
  }
  return findings;
}

}  // namespace martsync
