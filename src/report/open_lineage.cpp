#include "report/open_lineage.h"

#include <fmt/format.h>

#include <array>

#include "data/dataset_name.h"
#include "data/digest.h"
#include "data/json.h"
#include "report/dictionary.h"
#include "report/transfer.h"
#include "run/retry.h"
#include "run/shared_warehouse.h"

namespace martsync {
namespace {

using Json = nlohmann::json;

constexpr const char* producer = "urn:martsync";

Json facet(const char* version, const char* name, Json content) {
  content["_producer"] = producer;
  content["_schemaURL"] =
      fmt::format("https://openlineage.io/spec/facets/{0}/{1}.json#/$defs/{1}", version, name);
  return content;
}

/// A UUID of version 7: the run's start, and then what stands for the run and the table.
std::string uuid_of(const RunRecord& run, const std::string& table) {
  const std::string time = fmt::format("{:012x}", run.id / 1000);
  const std::string rest = digest(std::to_string(run.id) + table);
  return fmt::format("{}-{}-7{:03x}-8{}-{}", time.substr(0, 8), time.substr(8), run.id % 1000,
                     rest.substr(0, 3), rest.substr(3, 12));
}

class LineageEvents {
 public:
  LineageEvents(const ProjectSettings& project, const RunRecord& run)
      : project_(project), run_(run) {}

  /// `table` is null for one that has never been loaded.
  [[nodiscard]] std::array<Json, 2> of(const RunRecord::Table& result,
                                       const Dictionary::Table* table) const {
    Json start{
        {"eventType", "START"},
        {"eventTime", stamp(run_.started_at())},
        {"producer", producer},
        {"schemaURL", "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent"},
        {"run", {{"runId", uuid_of(run_, result.name)}}},
        {"job", {{"namespace", project_.openlineage->job_namespace}, {"name", result.name}}}};
    if (table != nullptr) {
      start["inputs"] = inputs(*table);
      start["outputs"] = Json::array({dataset("", table->target)});
    }
    Json end = start;
    end["eventTime"] = stamp(run_.ended_at());
    end["eventType"] = result.outcome == "failed" ? "FAIL" : "COMPLETE";
    for (const RunRecord::Fault& fault : run_.faults) {
      if (result.outcome == "failed" &&
          (fault.name == result.name || fault.name == result.source)) {
        end["run"]["facets"]["errorMessage"] =
            facet("1-0-1", "ErrorMessageRunFacet",
                  {{"message", fault.error.text()}, {"programmingLanguage", "C++"}});
      }
    }
    if (table != nullptr && result.outcome != "failed") {
      end["outputs"][0]["facets"] = facets(*table);
      end["outputs"][0]["outputFacets"]["outputStatistics"] =
          facet("1-0-2", "OutputStatisticsOutputDatasetFacet",
                {{"rowCount", result.inserted + result.updated + result.deleted}});
    }
    return {start, end};
  }

 private:
  static std::string stamp(Instant at) {
    return to_text(at).replace(sizeof "2000-01-01" - 1, 1, "T");
  }

  [[nodiscard]] Json dataset(const std::string& source, const TableName& table) const {
    const auto found = std::ranges::find(project_.sources, source, &SourceSettings::name);
    const DatasetName name(
        found == project_.sources.end() || found->push ? project_.warehouse : found->url, table);
    return {{"namespace", name.space}, {"name", name.name}};
  }

  [[nodiscard]] Json inputs(const Dictionary::Table& table) const {
    Json list = Json::array();
    if (table.source_table) {
      list.push_back(dataset(table.status.source, *table.source_table));
    }
    for (const TableName& input : table.inputs) {
      list.push_back(dataset("", input));
    }
    return list;
  }

  [[nodiscard]] Json input_field(const Dictionary::Link& link) const {
    const bool is_same = link.way == Origin::Way::Copied && link.mask.empty();
    Json how = link.way == Origin::Way::Consulted
                   ? Json{{"type", "INDIRECT"}, {"subtype", "CONDITIONAL"}}
                   : Json{{"type", "DIRECT"}, {"subtype", is_same ? "IDENTITY" : "TRANSFORMATION"}};
    how["masking"] = !link.mask.empty();
    Json field = dataset(link.source, link.table);
    field["field"] = link.column;
    field["transformations"] = Json::array({how});
    return field;
  }

  [[nodiscard]] Json facets(const Dictionary::Table& table) const {
    Json fields = Json::array();
    Json lineage = Json::object();
    for (const Dictionary::Field& field : table.fields) {
      fields.push_back(
          {{"name", field.name}, {"type", field.type}, {"description", field.description}});
      for (const Dictionary::Link& link : field.from) {
        lineage[field.name]["inputFields"].push_back(input_field(link));
      }
    }
    Json all{{"schema", facet("1-2-0", "SchemaDatasetFacet", {{"fields", fields}})},
             {"columnLineage", facet("1-2-0", "ColumnLineageDatasetFacet", {{"fields", lineage}})}};
    if (!table.description.empty()) {
      all["documentation"] =
          facet("1-1-0", "DocumentationDatasetFacet", {{"description", table.description}});
    }
    Json owners = Json::array();
    for (const std::string& owner : table.status.owners) {
      owners.push_back({{"name", "user:" + owner}});
    }
    if (!owners.empty()) {
      all["ownership"] = facet("1-0-1", "OwnershipDatasetFacet", {{"owners", owners}});
    }
    return all;
  }

  const ProjectSettings& project_;
  const RunRecord& run_;
};

bool is_news(const RunRecord::Table& table) {
  return table.outcome == "synced" || table.outcome == "repaired" || table.outcome == "failed";
}

}  // namespace

void send_lineage(const ProjectSettings& project, const RunRecord& run, Control& control) {
  constexpr double most_seconds = 60;
  if (!project.openlineage || run.interrupted || run.command == "verify" ||
      std::ranges::none_of(run.tables, is_news)) {
    return;
  }
  const std::optional<Error> failure = failure_of([&] {
    const Dictionary dictionary = Dictionary::read(
        project, *borrow_warehouse(project, WarehouseOptions::Access::Inspect, control), {},
        control.cancellation);
    std::map<std::string, const Dictionary::Table*> tables;
    for (const Dictionary::Table& table : dictionary.tables) {
      if (table.status.state != "no longer synced") {
        tables.emplace(table.status.name, &table);
      }
    }
    const LineageEvents events(project, run);
    const Stopwatch stopwatch;
    Transfer transfer(control.cancellation);
    for (const RunRecord::Table& result : run.tables) {
      if (!is_news(result)) {
        continue;
      }
      if (stopwatch.seconds() > most_seconds) {
        throw Error(host_of(project.openlineage->url) + " takes them too slowly");
      }
      for (const Json& event : events.of(result, tables[result.name])) {
        transfer.post_json(project.openlineage->url, json_text(event), project.openlineage->token);
      }
    }
  });
  if (failure) {
    control.log("OpenLineage events of this run were not sent: " + failure->text());
  }
}

}  // namespace martsync
