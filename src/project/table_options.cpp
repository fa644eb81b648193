#include "project/table_options.h"

#include <sstream>

#include "project/file_options.h"
#include "project/option.h"
#include "project/quantities.h"
#include "project/service_options.h"
#include "project/text_file.h"

namespace martsync {
namespace {

using Table = TableSettings;

Value for_one_table(const Value& value) {
  if (value.is_under_glob()) {
    throw value.error(value.key().text + " cannot stand under a glob",
                      "Move it to an entry that names one table.");
  }
  return value;
}

bool says_source(const Value& value) { return value.is_text() && value.text() == "source"; }

TableName read_target(const Value& value) {
  const std::string text = for_one_table(value).text();
  const std::size_t dot = text.find('.');
  if (std::ranges::count(text, '.') != 1 || dot == 0 || dot + 1 == text.size() || is_glob(text)) {
    throw value.must_be("SCHEMA.TABLE");
  }
  return {text.substr(0, dot), text.substr(dot + 1)};
}

std::vector<Rename> read_renames(const Value& value) {
  std::vector<Rename> renames;
  for (const Value& entry : value.entries()) {
    renames.push_back({entry.key(), entry.text()});
  }
  return renames;
}

std::vector<ColumnDescription> read_descriptions(const Value& value) {
  std::vector<ColumnDescription> descriptions;
  for (const Value& entry : value.entries()) {
    descriptions.push_back({entry.key(), entry.text()});
  }
  return descriptions;
}

Choices<Mask::Method> mask_methods() {
  using enum Mask::Method;
  return {{"hash", Hash},
          {"redact", Redact},
          {"nullify", Nullify},
          {"partial", Partial},
          {"email", Email}};
}

const Options<Mask>& mask_options() {
  static const Options<Mask> options{
      choice_option("with", &Mask::with, "It is hash, redact, nullify, partial or email.",
                    mask_methods()),
      {"when", ValueForm::Text, "It is a condition, in DuckDB's SQL, for the rows to mask.",
       [](const Value& v) { return set(&Mask::when, v.mention()); }},
      {"unless", ValueForm::Text,
       "It is a condition, in DuckDB's SQL, for the rows to leave unmasked.",
       [](const Value& v) { return set(&Mask::unless, v.mention()); }},
  };
  return options;
}

Mask read_mask(const Value& entry) {
  entry.expect(ValueForm::TextOrMapping);
  if (entry.is_text()) {
    return {entry.key(), entry.choice(mask_methods())};
  }
  Mask mask = read_settings(entry, mask_options());
  mask.column = entry.key();
  if (std::ranges::none_of(entry.entries(),
                           [](const Value& v) { return v.key().text == "with"; })) {
    throw entry.error("this mask does not say how to mask",
                      "Give it with: hash, redact, nullify, partial or email.");
  }
  if (mask.when && mask.unless) {
    throw mask.unless->error("a mask takes when or unless, not both", "Join them with and not.");
  }
  return mask;
}

std::vector<Mask> read_masks(const Value& value) {
  std::vector<Mask> masks;
  for (const Value& entry : value.entries()) {
    masks.push_back(read_mask(entry));
  }
  return masks;
}

Lookback read_lookback(const Value& value) {
  const std::string text = value.text();
  if (const auto amount = parse_count(text)) {
    return {*amount, false};
  }
  if (const auto time = parse_duration(text)) {
    return {std::chrono::ceil<std::chrono::seconds>(*time).count(), true};
  }
  throw value.must_be("a time such as 2h, or a whole number");
}

IndexSettings read_indexes(const Value& value) {
  if (says_source(value)) {
    return {.from_source = true};
  }
  IndexSettings indexes;
  for (const Value& item : value.items()) {
    indexes.listed.push_back(item.one_or_more_mentions());
  }
  return indexes;
}

}  // namespace

ReferenceSettings read_references(const Value& value) {
  if (says_source(value)) {
    return {.from_source = true};
  }
  ReferenceSettings references;
  for (const Value& entry : value.entries()) {
    ReferenceSettings::Listed reference{.parent = entry.mention()};
    std::istringstream names(entry.key().text + ",");
    for (std::string name; std::getline(names, name, ',');) {
      Mention column = entry.key();
      column.text = trimmed(name);
      if (column.text.empty()) {
        throw entry.error("a column's name is missing beside a comma");
      }
      reference.columns.push_back(std::move(column));
    }
    references.listed.push_back(std::move(reference));
  }
  return references;
}

const Options<Table>& table_options() {
  static const Options<Table> options{
      choice_option("changes", &Table::changes,
                    "It says how changes are found: auto, compare, cursor, log, trigger or reload.",
                    Choices<Changes>{{"auto", Changes::Auto},
                                     {"compare", Changes::Compare},
                                     {"cursor", Changes::Cursor},
                                     {"log", Changes::Log},
                                     {"trigger", Changes::Trigger},
                                     {"reload", Changes::Reload}}),
      {"key", ValueForm::List, "It lists the columns that tell one row from another.",
       [](const Value& v) { return set(&Table::key, v.one_or_more_mentions()); }},
      {"as", ValueForm::Text, "It names the copy in the warehouse, such as mart.revenue.",
       [](const Value& v) { return set(&Table::as, read_target(v)); }},
      flag_option("adopt", &Table::adopt,
                  "It lets martsync take over a table that it did not make."),
      {"max_deletes", ValueForm::Text, "It is the most that one run may delete, such as 20%.",
       [](const Value& v) { return set(&Table::max_deletes, v.share()); }},
      {"sql", ValueForm::Text, "It is a query, in the source's SQL, to copy in place of a table.",
       [](const Value& v) { return set(&Table::sql, for_one_table(v).mention()); }},
      {"where", ValueForm::Text, "It is a condition, in the source's SQL, for the rows to copy.",
       [](const Value& v) { return set(&Table::where, v.mention()); }},
      {"columns", ValueForm::List, "It lists the columns to copy, by name or glob.",
       [](const Value& v) { return set(&Table::columns, v.one_or_more_mentions()); }},
      {"exclude_columns", ValueForm::List, "It lists the columns to leave out, by name or glob.",
       [](const Value& v) { return add(&Table::exclude_columns, v.mentions()); }},
      {"rename", ValueForm::Mapping, "It gives columns new names, such as {addr1: street}.",
       [](const Value& v) { return add(&Table::rename, read_renames(v)); }},
      {"mask",
       {ValueForm::Mapping, text_or(keys_of(mask_options()), one_of(mask_methods()))},
       "It gives columns a mask, such as {email: hash}.",
       [](const Value& v) { return add(&Table::masks, read_masks(v)); }},
      {"cursor", ValueForm::Text, "It names a column that grows with each change.",
       [](const Value& v) { return set(&Table::cursor, v.mention()); }},
      {"lookback", ValueForm::Text,
       "It says how far behind its last position a cursor load starts.",
       [](const Value& v) { return set(&Table::lookback, read_lookback(v)); }},
      choice_option(
          "deletes", &Table::deletes,
          "It says what a delete does to the copy: hard, soft or ignore.",
          Choices<Deletes>{
              {"hard", Deletes::Hard}, {"soft", Deletes::Soft}, {"ignore", Deletes::Ignore}}),
      flag_option("history", &Table::history,
                  "It keeps every version of every row in TABLE__history."),
      {"lake", ValueForm::Text, "It names a folder that gets each run's changes as Parquet.",
       [](const Value& v) {
         return set(&Table::lake,
                    std::filesystem::absolute(v.folder() / v.text()).lexically_normal());
       }},
      choice_option("drift", &Table::drift,
                    "It says what a change to the source's columns does: apply or stop.",
                    Choices<Drift>{{"apply", Drift::Apply}, {"stop", Drift::Stop}}),
      {"keep", ValueForm::Text, "It is the number of earlier copies that reloads keep.",
       [](const Value& v) { return set(&Table::keep, v.count(0, 1000)); }},
      {"indexes",
       {ValueForm::List, ValueForm::List},
       "It is the word source, or a list such as [[a, b], c].",
       [](const Value& v) { return set(&Table::indexes, read_indexes(v)); }},
      {"references", ValueForm::TextOrMapping,
       "It is the word source, or a mapping such as {customer_id: shop.customers}.",
       [](const Value& v) { return set(&Table::references, read_references(v)); }},
      {"before", ValueForm::List, "It is the warehouse's SQL to run before changes are applied.",
       [](const Value& v) { return set(&Table::before, v.mentions()); }},
      {"after", ValueForm::List, "It is the warehouse's SQL to run after changes are applied.",
       [](const Value& v) { return set(&Table::after, v.mentions()); }},
      {"files", ValueForm::List, "It lists the files that make the table, such as sales/*.csv.",
       [](const Value& v) { return read_files(for_one_table(v)); }},
      {"read", keys_of(reading_options()),
       "It says how files are written, such as {date_order: dmy}.", read_reading},
      {"types", ValueForm::Mapping,
       "It gives the columns of files their types, such as {zip: text}.", read_types},
      {"sequence", ValueForm::Text, "It names the column that orders the rows pushed for one key.",
       [](const Value& v) { return set(&Table::sequence, v.mention()); }},
      {"freshness", ValueForm::Text,
       "It is the age at which the table counts as stale, such as 1h.",
       [](const Value& v) { return set(&Table::freshness, read_period(v)); }},
      {"owners", ValueForm::List, "It lists the email addresses that also get the table's alerts.",
       [](const Value& v) { return set(&Table::owners, read_addresses(v)); }},
      {"description", ValueForm::Text, "It says what the table holds, for the dictionary.",
       [](const Value& v) { return set(&Table::description, v.text()); }},
      {"descriptions", ValueForm::Mapping,
       "It describes columns, such as {city: Where invoices go.}.",
       [](const Value& v) { return add(&Table::descriptions, read_descriptions(v)); }},
      {"transform", ValueForm::Text,
       "It names a transform that the program which runs the project provides.",
       [](const Value& v) { return set(&Table::transform, v.mention()); }},
      {"distribute_by", ValueForm::Text,
       "It names the column that shards the table on Citus, or is all for a copy on each node.",
       [](const Value& v) { return set(&Table::distribute_by, v.mention()); }},
  };
  return options;
}

TableEntry read_table_entry(const Value& entry) {
  const Value value = is_glob(entry.key().text) ? entry.under_glob() : entry;
  return {value.key(), read_options(value, table_options())};
}

}  // namespace martsync
