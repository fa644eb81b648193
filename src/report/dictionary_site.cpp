#include "report/dictionary_site.h"

#include <array>

#include "data/figures.h"
#include "data/json.h"
#include "data/server_url.h"
#include "report/alert_message.h"
#include "report/assets.h"
#include "report/dictionary.h"
#include "run/retry.h"
#include "run/run.h"
#include "run/source_view.h"

namespace martsync {
namespace {

using Json = nlohmann::json;

constexpr const char* generator = "martsync docs";

Json json_of(const Dictionary& dictionary, const std::vector<Dictionary::Link>& links) {
  constexpr std::array ways{"copied", "computed", "consulted"};
  Json list = Json::array();
  for (const Dictionary::Link& link : links) {
    list.push_back(
        {{"source", link.source.empty() ? Json() : Json(link.source)},
         {"table", link.source.empty() ? dictionary.name_of(link.table) : link.table.text()},
         {"column", link.column},
         {"way", ways.at(static_cast<std::size_t>(link.way))},
         {"mask", link.mask.empty() ? Json() : Json(link.mask)}});
  }
  return list;
}

Json json_of(const Dictionary& dictionary, const Dictionary::Field& field) {
  return {
      {"name", field.name},
      {"type", field.type},
      {"description", field.description},
      {"key", field.is_key},
      {"mask",
       field.mask.empty() ? Json() : Json{{"with", field.mask}, {"always", field.masked_always}}},
      {"note", field.note},
      {"from", json_of(dictionary, field.from)},
      {"not_derived", field.why_underived.empty() ? Json() : Json(field.why_underived)},
      {"origins", json_of(dictionary, field.roots)},
      {"origins_complete", field.roots_known}};
}

Json json_of(const Dictionary& dictionary, const Dictionary::Table& table) {
  const TableStatus& status = table.status;
  Json json{
      {"name", status.name},
      {"target", status.target},
      {"kind", table.kind},
      {"source", status.source.empty() ? Json() : Json(status.source)},
      {"source_table", table.source_table ? Json(table.source_table->text()) : Json()},
      {"description", table.description},
      {"owners", status.owners},
      {"freshness_seconds", status.freshness ? Json(status.freshness->count() / 1e3) : Json()},
      {"state", status.state},
      {"rows", status.rows},
      {"last_success", status.last_success},
      {"left_out", table.left_out},
      {"inputs", Json::array()},
      {"columns", Json::array()}};
  for (const TableName& input : table.inputs) {
    json["inputs"].push_back(dictionary.name_of(input));
  }
  for (const Dictionary::Field& field : table.fields) {
    json["columns"].push_back(json_of(dictionary, field));
  }
  return json;
}

Dictionary::SourceFacts ask_source(const ProjectSettings& project, const SourceSettings& settings,
                                   Control& control) {
  const std::unique_ptr<Source> source =
      open_source({settings.url, 1, settings.timeout, control.cancellation,
                   view_for(project, settings, [] { return States(); })});
  const bool has_queries = std::ranges::any_of(project.tables, [&](const TableEntry& entry) {
    return entry.pattern.text.starts_with(settings.name + ".") &&
           project.settings_for({entry.pattern.text}).sql;
  });
  return {source->comments(), has_queries ? source->tables() : std::vector<SourceTable>(),
          source->default_schema()};
}

std::string page_of(const Json& json) {
  // With no `<` in it, nothing in the data can end its element.
  std::string data;
  for (const char c : json_text(json)) {
    data += c == '<' ? "\\u003c" : std::string(1, c);
  }
  std::string page;
  std::string_view rest = asset("dictionary.html");
  for (std::size_t start = 0; (start = rest.find("{{")) != std::string_view::npos;) {
    const std::size_t end = rest.find("}}", start);
    const std::string name(rest.substr(start + 2, end - start - 2));
    page.append(rest.substr(0, start))
        .append(name == "data"       ? data
                : name == "icon.svg" ? url_escaped(asset(name))
                                     : std::string(asset(name)));
    rest.remove_prefix(end + 2);
  }
  return page.append(rest);
}

}  // namespace

DictionarySite make_dictionary_site(const ProjectSettings& project, Control& control) {
  DictionarySite site;
  std::map<std::string, Dictionary::SourceFacts> sources;
  std::vector<std::string> silent;
  for (const SourceSettings& source : project.sources) {
    if (source.push || source.custom) {
      continue;
    }
    if (const std::optional<Error> failure = with_retries(
            source.retry, source.name, control,
            [&](bool) { sources.emplace(source.name, ask_source(project, source, control)); })) {
      control.cancellation.check();
      site.errors.push_back(failure->about("the comments of " + source.name + " are left out"));
      silent.push_back(source.name);
    }
  }
  const Dictionary dictionary = Dictionary::read(
      project, *connect_warehouse(project, WarehouseOptions::Access::Query, control), sources,
      control.cancellation);
  Json json{{"generator", generator},
            {"project", project_title(project)},
            {"made_at", to_iso(now())},
            {"sources_not_read", silent},
            {"tables", Json::array()}};
  for (const Dictionary::Table& table : dictionary.tables) {
    json["tables"].push_back(json_of(dictionary, table));
  }
  site.html = page_of(json);
  site.json = json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
  return site;
}

bool DictionarySite::is_own(std::string_view text) {
  return text.contains(std::string("\"") + generator + "\"");
}

}  // namespace martsync
