#include "project/project_settings.h"

#include <algorithm>

#include "project/model_options.h"
#include "project/option.h"
#include "project/service_options.h"
#include "project/source_options.h"
#include "project/table_options.h"
#include "project/text_file.h"

namespace martsync {
namespace {

constexpr const char* default_warehouse = "warehouse.duckdb";
constexpr const char* state_schema = "martsync";

template <typename Read>
auto read_each(const Value& mapping, Read read) {
  std::vector<decltype(read(mapping))> all;
  for (const Value& entry : mapping.entries()) {
    all.push_back(read(entry));
  }
  return all;
}

std::string read_staging(const Value& value) {
  std::string schema = value.text();
  if (std::ranges::count(schema, '.') > 1 || schema.starts_with('.') || schema.ends_with('.')) {
    throw value.error("staging must be SCHEMA or DATABASE.SCHEMA");
  }
  if (lower_case(schema) == state_schema) {
    throw value.error("staging cannot be martsync, the schema that holds martsync's state");
  }
  return schema;
}

auto read_grants(const Value& value) {
  decltype(ProjectSettings::grants) grants;
  for (const Value& entry : value.entries()) {
    std::vector<std::string>& readers = grants[entry.key().text];
    for (const Value& reader : entry.items()) {
      readers.push_back(reader.text());
    }
  }
  return grants;
}

const Options<ProjectSettings>& project_options() {
  static const Options<ProjectSettings> options{
      {"sources",
       {ValueForm::Mapping, text_or(keys_of(source_options()))},
       "Write each source as NAME: URL, or as NAME: with url: under it.",
       [](const Value& v) { return set(&ProjectSettings::sources, read_each(v, read_source)); }},
      {"warehouse", ValueForm::Text, "It is the URL of the warehouse, such as warehouse.duckdb.",
       [](const Value& v) { return set(&ProjectSettings::warehouse, read_warehouse(v)); }},
      {"staging", ValueForm::Text, "It names the schema where rows wait before they are published.",
       [](const Value& v) { return set(&ProjectSettings::staging, read_staging(v)); }},
      {"grants",
       {ValueForm::Mapping, ValueForm::List},
       "It says who may read each schema, such as {mart: [analysts]}.",
       [](const Value& v) { return set(&ProjectSettings::grants, read_grants(v)); }},
      {"mask_key", ValueForm::Text, "It is the secret for hash masks, best given as ${MASK_KEY}.",
       [](const Value& v) { return set(&ProjectSettings::mask_key, v.text()); }},
      {"tables",
       {ValueForm::Mapping, keys_of(table_options())},
       "Write each entry as SOURCE.TABLE: with its settings under it.",
       [](const Value& v) {
         return set(&ProjectSettings::tables, read_each(v, read_table_entry));
       }},
      {"schedules", schedules_syntax(), "It lists when serve runs, such as [{every: 15m}].",
       [](const Value& v) { return set(&ProjectSettings::schedules, read_schedules(v)); }},
      {"alerts", alerts_syntax(), "It says who is told of faults, by email or webhook.",
       [](const Value& v) { return set(&ProjectSettings::alerts, read_alerts(v)); }},
      {"serve", serve_syntax(), "It has the listen, token and url of martsync serve.",
       [](const Value& v) { return set(&ProjectSettings::serve, read_serve(v)); }},
      {"retention", ValueForm::Text, "It is how long the run log keeps a run, such as 90d.",
       [](const Value& v) { return set(&ProjectSettings::retention, read_period(v)); }},
      {"openlineage", openlineage_syntax(), "It is the URL that OpenLineage events are posted to.",
       [](const Value& v) { return set(&ProjectSettings::openlineage, read_openlineage(v)); }},
      {"timezone", ValueForm::Text, "It names a time zone, such as Europe/Berlin.",
       [](const Value& v) { return set(&ProjectSettings::timezone, v.timezone()); }},
      {"models",
       {ValueForm::Mapping, keys_of(model_options())},
       "Write each model as SCHEMA.NAME: with its settings under it.",
       [](const Value& v) { return set(&ProjectSettings::models, read_each(v, read_model)); }},
  };
  return options;
}

bool is_own_schema(const std::string& schema, const ProjectSettings& project) {
  return lower_case(schema) == state_schema || lower_case(schema) == lower_case(project.staging);
}

Error reserved(const Mention& where, const std::string& schema, const std::string& hint) {
  return where.error("the name " + schema + " is reserved for martsync's own schema", hint);
}

/// The names in the top-level mapping `section`, with their places.
std::vector<Mention> keys_under(const Value& root, const std::string& section) {
  for (const Value& entry : root.entries()) {
    if (entry.key().text == section) {
      return read_each(entry, [](const Value& value) { return value.key(); });
    }
  }
  return {};
}

bool can_name_table_of(const std::string& pattern, const std::string& source) {
  const std::string prefix = source + ".";
  return (pattern.starts_with(prefix) && pattern != prefix) ||
         (is_glob(pattern) && prefix.starts_with(pattern.substr(0, pattern.find('*'))));
}

void check_table_name(const Mention& pattern, const ProjectSettings& project) {
  const std::string& text = pattern.text;
  if (std::ranges::any_of(project.sources, [&](const SourceSettings& source) {
        return can_name_table_of(text, source.name);
      })) {
    return;
  }
  const std::size_t dot = text.find('.');
  const bool has_source = dot != std::string::npos && dot + 1 < text.size();
  std::vector<std::string> mended;
  for (const SourceSettings& source : project.sources) {
    const bool is_source = text == source.name || text == source.name + ".";
    mended.push_back(source.name + "." + (is_source ? "*" : text.substr(has_source ? dot + 1 : 0)));
  }
  if (!is_quotable(text)) {
    throw pattern.error("a name under tables must be SOURCE.TABLE, with a known source");
  }
  throw pattern.error(text + " is not SOURCE.TABLE with a known source",
                      did_you_mean(text, mended));
}

void check_table_entry(const TableEntry& entry, const ProjectSettings& project) {
  check_table_name(entry.pattern, project);
  TableSettings settings;
  entry.apply(settings);
  if (settings.as && is_own_schema(settings.as->schema, project)) {
    throw reserved(entry.pattern, settings.as->schema, "Name another schema in as.");
  }
  const auto may_be_of = [&](bool files) {
    return std::ranges::any_of(project.sources, [&](const SourceSettings& source) {
      return (source.push || (files && source.url.is_files())) &&
             can_name_table_of(entry.pattern.text, source.name);
    });
  };
  if (settings.sequence && !may_be_of(false)) {
    throw settings.sequence->error("sequence is only for a push table", "Remove it.");
  }
  if (settings.speaks_of_files && !may_be_of(true)) {
    throw settings.speaks_of_files->error(
        settings.speaks_of_files->text + " is only for a source of files", "Remove it.");
  }
  for (const Mask& mask : settings.masks) {
    if (mask.with == Mask::Method::Hash && project.mask_key.empty()) {
      throw mask.column.error("a hash mask needs a mask_key",
                              "Add mask_key: ${MASK_KEY} at the top of the file, and set that "
                              "variable to a long random text.");
    }
  }
}

/// A file has one owner: read and written in one run, it would be damaged.
void check_apart(const Url& source, const Url& warehouse, const Mention& where) {
  if (std::error_code not_files;
      std::filesystem::equivalent(source.address, warehouse.address, not_files)) {
    throw where.error(source.shown + " cannot be a source and the warehouse at once",
                      "Name another warehouse.");
  }
}

Url url_from_flag(const std::string& flag, const std::string& text, decltype(source_url)* parse) {
  try {
    return parse(Variables({}).expand(text), {});
  } catch (const Error& fault) {
    throw fault.about(flag);
  }
}

}  // namespace

ProjectSettings ProjectSettings::load(const std::filesystem::path& file) {
  return read(parse_yaml(read_text_file(file), file), file);
}

ProjectSettings ProjectSettings::read(const YamlNode& tree, const std::filesystem::path& file) {
  Variables variables(file.parent_path());
  const Value root(tree, file, variables);

  ProjectSettings project = read_settings(root, project_options());
  project.file = file;
  if (project.warehouse.scheme.empty()) {
    project.warehouse = Url::parse(default_warehouse, root.folder());
  }
  if (project.sources.empty()) {
    throw root.error("the project has no sources", "Add sources: with NAME: URL under it.");
  }
  for (const Mention& source : keys_under(root, "sources")) {
    if (is_own_schema(source.text, project)) {
      throw reserved(source, source.text, "Give the source another name.");
    }
    check_apart(std::ranges::find(project.sources, source.text, &SourceSettings::name)->url,
                project.warehouse, source);
  }
  for (const Mention& schema : keys_under(root, "grants")) {
    if (lower_case(schema.text) == lower_case(project.staging)) {
      throw schema.error("the staging schema stays closed to other users", "Remove this grant.");
    }
  }
  for (const TableEntry& entry : project.tables) {
    check_table_entry(entry, project);
  }
  for (const ModelSettings& model : project.models) {
    if (is_own_schema(model.target.schema, project)) {
      throw reserved(model.name, model.target.schema, "Put the model in another schema.");
    }
    check_lookups(model, project.models);
  }
  return project;
}

ProjectSettings ProjectSettings::from_urls(const std::string& from, const std::string& to) {
  ProjectSettings project;
  if (!from.empty()) {
    const Url url = url_from_flag("--from", from, source_url);
    const std::string name = default_source_name(url);
    if (is_own_schema(name, project)) {
      throw reserved({.place = "--from"}, name,
                     "A project file can give the source another name: martsync init URL");
    }
    project.sources.push_back({.name = name, .url = url});
  }
  project.warehouse = url_from_flag("--to", to.empty() ? default_warehouse : to, warehouse_url);
  for (const SourceSettings& source : project.sources) {
    check_apart(source.url, project.warehouse, {.place = "--from"});
  }
  return project;
}

TableSettings ProjectSettings::settings_for(const std::vector<std::string>& spellings) const {
  TableSettings settings;
  for (const bool globs : {true, false}) {
    for (const TableEntry& entry : tables) {
      const std::string& pattern = entry.pattern.text;
      const auto is_matched = [&](const std::string& name) { return matches(pattern, name); };
      if (is_glob(pattern) == globs && std::ranges::any_of(spellings, is_matched)) {
        entry.apply(settings);
      }
    }
  }
  if (settings.transform && provided.transforms.contains(settings.transform->text)) {
    settings.provided_transform = provided.transforms.at(settings.transform->text);
  }
  return settings;
}

Syntax project_syntax() { return keys_of(project_options()); }

}  // namespace martsync
