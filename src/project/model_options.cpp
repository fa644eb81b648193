#include "project/model_options.h"

#include <cctz/time_zone.h>
#include <fmt/format.h>

#include <array>

#include "data/sql_text.h"
#include "project/check_options.h"
#include "project/table_options.h"
#include "project/text_file.h"

namespace martsync {
namespace {

Mention read_sql_file(const Value& value) {
  const std::filesystem::path file = value.folder() / value.text();
  Mention sql{"", file.string()};
  try {
    sql.text = read_text_file(file);
  } catch (const Error& fault) {
    throw value.error(fault.message, fault.hint);
  }
  if (trimmed(sql.text).empty()) {
    throw value.error(sql.place + " is empty");
  }
  return sql;
}

std::string read_day(const Value& value) {
  const std::string text = value.text();
  if (Instant day; text.size() != sizeof "2020-01-01" - 1 || text < "0001" ||
                   !cctz::parse("%Y-%m-%d", text, cctz::utc_time_zone(), &day)) {
    throw value.must_be("a date such as 2020-01-01");
  }
  return text;
}

const Options<Lookup>& lookup_options() {
  static const Options<Lookup> options{
      {"dimension", ValueForm::Text, "It names a dimension or a calendar.",
       [](const Value& v) { return set(&Lookup::dimension, v.mention()); }},
      {"by", ValueForm::List, "It lists the fact's columns that hold the dimension's key.",
       [](const Value& v) { return set(&Lookup::by, v.one_or_more_mentions()); }},
  };
  return options;
}

std::vector<Lookup> read_lookups(const Value& value) {
  std::vector<Lookup> lookups;
  for (const Value& entry : value.entries()) {
    Lookup& lookup = lookups.emplace_back(read_settings(entry, lookup_options()));
    lookup.column = entry.key();
    if (lookup.dimension.text.empty() || lookup.by.empty()) {
      throw entry.error(lookup.column.text + " needs both dimension and by");
    }
  }
  return lookups;
}

std::vector<Contribution> read_contributions(const Value& value) {
  std::vector<Contribution> all;
  for (const Value& entry : value.entries()) {
    Contribution& from = all.emplace_back(Contribution{entry.key()});
    for (const Value& column : entry.entries()) {
      from.columns.emplace_back(column.key().text, column.mention());
    }
  }
  return all;
}

Edit<ModelSettings> read_table_option(const Value& value) {
  const auto option =
      std::ranges::find(table_options(), value.key().text, &Option<TableSettings>::key);
  return [edit = option->read(value)](ModelSettings& model) { edit(model.table); };
}

Options<ModelSettings> own_options() {
  return {
      choice_option("kind", &ModelSettings::kind,
                    "It is table, view, dimension, fact, periodic, entity or calendar.",
                    Choices<ModelKind>{{"table", ModelKind::Table},
                                       {"view", ModelKind::View},
                                       {"dimension", ModelKind::Dimension},
                                       {"fact", ModelKind::Fact},
                                       {"periodic", ModelKind::Periodic},
                                       {"entity", ModelKind::Entity},
                                       {"calendar", ModelKind::Calendar}}),
      {"sql", ValueForm::Text, "It is the model's query, in the warehouse's SQL.",
       [](const Value& v) { return set(&ModelSettings::sql, v.mention()); }},
      {"file", ValueForm::Text, "It names a file that holds the model's query.",
       [](const Value& v) { return set(&ModelSettings::sql, read_sql_file(v)); }},
      {"needs", ValueForm::List, "It lists inputs that the SQL does not name.",
       [](const Value& v) { return set(&ModelSettings::needs, v.mentions()); }},
      {"checks", checks_syntax(), "It lists checks, such as [{not_null: [amount]}].",
       [](const Value& v) { return set(&ModelSettings::checks, read_checks(v)); }},
      {"tests", tests_syntax(), "It lists tests, each with given and expect.",
       [](const Value& v) { return set(&ModelSettings::tests, read_tests(v)); }},
      {"time", ValueForm::Text, "It names the column that dates a version or a fact.",
       [](const Value& v) { return set(&ModelSettings::time, v.mention()); }},
      {"track", ValueForm::List, "It lists the columns whose change opens a new version.",
       [](const Value& v) { return set(&ModelSettings::track, v.mentions()); }},
      {"surrogate_key", ValueForm::Text, "It names the column of keys that martsync gives out.",
       [](const Value& v) { return set(&ModelSettings::surrogate_key, v.text()); }},
      {"dimensions",
       {ValueForm::Mapping, keys_of(lookup_options())},
       "Write each as COLUMN: {dimension: mart.dim_customer, by: [customer_id]}.",
       [](const Value& v) { return set(&ModelSettings::dimensions, read_lookups(v)); }},
      choice_option("period", &ModelSettings::period, "It is day, week, month, quarter or year.",
                    Choices<Period>{{"day", Period::Day},
                                    {"week", Period::Week},
                                    {"month", Period::Month},
                                    {"quarter", Period::Quarter},
                                    {"year", Period::Year}}),
      {"start", ValueForm::Text, "It is the calendar's first day.",
       [](const Value& v) { return set(&ModelSettings::start, read_day(v)); }},
      {"end", ValueForm::Text, "It is the calendar's last day.",
       [](const Value& v) { return set(&ModelSettings::end, read_day(v)); }},
      {"from",
       {ValueForm::Mapping, ValueForm::Mapping},
       "Write each table as NAME: {COLUMN: EXPRESSION, ...}.",
       [](const Value& v) { return set(&ModelSettings::from, read_contributions(v)); }},
      choice_option("delete_when", &ModelSettings::deleted_by_any, "It is all or any.",
                    Choices<bool>{{"all", false}, {"any", true}}),
  };
}

/// The kinds that take a key of the project file, and those that cannot do without it.
struct Use {
  std::string_view key;
  std::vector<ModelKind> taken;
  std::vector<ModelKind> needed{};
};

void check_keys(const Value& entry, const ModelSettings& model) {
  using enum ModelKind;
  static const std::vector<ModelKind> of_sql{Table, View, Dimension, Fact, Periodic};
  static const std::vector<ModelKind> stored{Table, Dimension, Fact, Periodic, Entity, Calendar};
  static const std::vector<Use> uses{
      {"sql", of_sql},
      {"file", of_sql},
      {"key", {Table, Dimension, Fact, Periodic, Entity}, {Dimension, Fact, Entity}},
      {"time", {Dimension, Fact}},
      {"track", {Dimension}},
      {"surrogate_key", {Dimension, Calendar}},
      {"dimensions", {Fact}},
      {"period", {Periodic}},
      {"start", {Calendar}, {Calendar}},
      {"end", {Calendar}, {Calendar}},
      {"from", {Entity}, {Entity}},
      {"delete_when", {Entity}},
      {"keep", {Table, Fact, Entity}},
      {"indexes", stored},
      {"before", stored},
      {"after", stored},
  };
  std::map<std::string, Mention> given;
  for (const Value& option : entry.entries()) {
    given.emplace(option.key().text, option.key());
  }
  const std::string kind = kind_name(model.kind);
  for (const Use& use : uses) {
    const auto found = given.find(std::string(use.key));
    if (found != given.end() && !std::ranges::contains(use.taken, model.kind)) {
      throw found->second.error(fmt::format("kind {} takes no {}", kind, use.key),
                                "It is for kind " + join(use.taken, ", ", kind_name) + ".");
    }
    if (found == given.end() && std::ranges::contains(use.needed, model.kind)) {
      throw model.name.error(
          fmt::format("{} needs {}, being of kind {}", model.name.text, use.key, kind));
    }
  }
  if (std::ranges::contains(of_sql, model.kind) && given.count("sql") + given.count("file") != 1) {
    throw model.name.error(model.name.text + " needs either sql or file");
  }
}

void check_values(const ModelSettings& model) {
  using enum ModelKind;
  if (model.table.indexes.from_source || model.table.references.from_source) {
    throw model.name.error("a model has no source to take indexes or references from",
                           "List them.");
  }
  if (model.end < model.start) {
    throw model.name.error("the calendar ends before it starts");
  }
  if (model.kind == Entity && model.from.empty()) {
    throw model.name.error("from names no table");
  }
  for (const Mention& key : model.table.key) {
    if (std::ranges::contains(model.track, key.text, &Mention::text)) {
      throw key.error(key.text + " is in the key, so it cannot be tracked");
    }
    for (const Contribution& from : model.from) {
      if (std::ranges::none_of(from.columns, [&](const auto& c) { return c.first == key.text; })) {
        throw from.table.error(
            fmt::format("{} does not give the key {}", from.table.text, key.text),
            "Add " + key.text + ": with the expression for it.");
      }
    }
  }
}

}  // namespace

std::string kind_name(ModelKind kind) {
  constexpr std::array names{"table",    "view",   "dimension", "fact",
                             "periodic", "entity", "calendar"};
  return names.at(static_cast<std::size_t>(kind));
}

const Options<ModelSettings>& model_options() {
  static const Options<ModelSettings> options = [] {
    constexpr std::array<std::string_view, 12> shared{
        "key",   "adopt",       "keep",         "indexes", "references", "before",
        "after", "description", "descriptions", "owners",  "freshness",  "distribute_by"};
    Options<ModelSettings> all = own_options();
    for (const Option<TableSettings>& option : table_options()) {
      if (std::ranges::contains(shared, option.key)) {
        all.push_back({option.key, option.syntax, option.description, read_table_option});
      }
    }
    return all;
  }();
  return options;
}

ModelSettings read_model(const Value& entry) {
  using enum ModelKind;
  ModelSettings model = read_settings(entry, model_options());
  model.name = entry.key();
  const std::string& name = model.name.text;
  const std::size_t dot = name.find('.');
  if (std::ranges::count(name, '.') != 1 || dot == 0 || name.ends_with('.') || is_glob(name)) {
    throw entry.error("a name under models must be SCHEMA.NAME, such as mart.sales");
  }
  model.target = {name.substr(0, dot), name.substr(dot + 1)};
  check_keys(entry, model);
  check_values(model);

  if (model.surrogate_key.empty() && (model.kind == Dimension || model.kind == Calendar)) {
    const std::string& table = model.target.name;
    model.surrogate_key = model.kind == Calendar
                              ? "date_key"
                              : table.substr(table.starts_with("dim_") ? 4 : 0) + "_key";
  }
  for (const ReferenceSettings::Listed& listed : model.table.references.listed) {
    model.checks.push_back({Check::Kind::References, listed.columns, {}, listed.parent});
  }
  return model;
}

void check_lookups(const ModelSettings& fact, const std::vector<ModelSettings>& models) {
  using enum ModelKind;
  for (const Lookup& lookup : fact.dimensions) {
    std::vector<std::string> known;
    const ModelSettings* found = nullptr;
    for (const ModelSettings& model : models) {
      if (model.kind == Dimension || model.kind == Calendar) {
        known.push_back(model.name.text);
        found = model.name.text == lookup.dimension.text ? &model : found;
      }
    }
    if (found == nullptr) {
      throw lookup.dimension.error("there is no dimension or calendar " + lookup.dimension.text,
                                   did_you_mean(lookup.dimension.text, known));
    }
    if (const std::size_t size = found->kind == Calendar ? 1 : found->table.key.size();
        lookup.by.size() != size) {
      throw lookup.column.error(fmt::format("by lists {} columns, and the key of {} has {}",
                                            lookup.by.size(), lookup.dimension.text, size));
    }
  }
}

}  // namespace martsync
