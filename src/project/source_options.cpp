#include "project/source_options.h"

#include <algorithm>

#include "project/option.h"

namespace martsync {
namespace {

using Source = SourceSettings;

Url read_url(const Value& value, decltype(source_url)* parse) {
  const std::string text = value.text();
  try {
    return parse(text, value.folder());
  } catch (const Error& fault) {
    throw value.error(fault.message, fault.hint);
  }
}

std::chrono::milliseconds read_timeout(const Value& value) {
  const std::chrono::milliseconds timeout = value.duration();
  // Servers and poll(2) take a timeout as milliseconds in 32 bits.
  if (timeout.count() == 0 || timeout > std::chrono::days(24)) {
    throw value.must_be("more than 0 and at most 24d");
  }
  return timeout;
}

const Options<RetrySettings>& retry_options() {
  static const Options<RetrySettings> options{
      {"attempts", ValueForm::Text, "It is the number of tries in all, the first included.",
       [](const Value& v) { return set(&RetrySettings::attempts, v.count(1, 1000)); }},
      {"wait", ValueForm::Text, "It is the pause before another try.",
       [](const Value& v) { return set(&RetrySettings::wait, v.duration()); }},
  };
  return options;
}

}  // namespace

const Options<SourceSettings>& source_options() {
  static const Options<Source> options{
      {"url", ValueForm::Text, "It says where the source is, such as postgres://etl@host/shop.",
       [](const Value& v) { return set(&Source::url, read_url(v, source_url)); }},
      {"include", ValueForm::List, "It lists the tables to copy, by name or glob.",
       [](const Value& v) { return set(&Source::include, v.one_or_more_mentions()); }},
      {"exclude", ValueForm::List, "It lists the tables to leave out, by name or glob.",
       [](const Value& v) { return set(&Source::exclude, v.mentions()); }},
      {"connections", ValueForm::Text,
       "It is the most connections that martsync opens to the source.",
       [](const Value& v) { return set(&Source::connections, v.count(1, 1000)); }},
      {"retry", keys_of(retry_options()),
       "It is for faults that can pass, such as {attempts: 5, wait: 30s}.",
       [](const Value& v) { return set(&Source::retry, read_settings(v, retry_options())); }},
      {"timeout", ValueForm::Text, "It is the longest silence from the source to put up with.",
       [](const Value& v) { return set(&Source::timeout, read_timeout(v)); }},
      choice_option("naming", &Source::snake_case,
                    "It is snake_case, or keep to leave names as they are.",
                    Choices<bool>{{"snake_case", true}, {"keep", false}}),
      {"slot", ValueForm::Text, "It names a replication slot that was made for changes: log.",
       [](const Value& v) { return set(&Source::slot, v.text()); }},
      {"publication", ValueForm::Text, "It names a publication that was made for changes: log.",
       [](const Value& v) { return set(&Source::publication, v.text()); }},
      flag_option("custom", &Source::custom,
                  "It is true for a source that the program which runs the project provides."),
      flag_option("push", &Source::push,
                  "It is true for a source that writes to the warehouse itself."),
  };
  return options;
}

SourceSettings read_source(const Value& entry) {
  const std::string name = entry.key().text;
  if (!is_quotable(name) || name.find_first_of(".*") != std::string::npos) {
    throw entry.error("a source's name must be short, and cannot hold a dot or any of * : = @",
                      "Write each source as NAME: URL.");
  }
  entry.expect(ValueForm::TextOrMapping);
  Source source = entry.is_text() ? Source{.url = read_url(entry, source_url)}
                                  : read_settings(entry, source_options());
  source.name = name;
  if (source.custom && (source.push || !source.url.scheme.empty())) {
    throw entry.error("the source " + name + " is custom, so it takes no url or push");
  }
  if (source.custom) {
    source.url = {"custom", "", name};
  }
  if (source.url.scheme.empty() != source.push) {
    throw entry.error("the source " + name +
                      (source.push ? " writes to us, so it takes no url" : " has no url"));
  }
  return source;
}

Url read_warehouse(const Value& value) { return read_url(value, warehouse_url); }

Url source_url(const std::string& text, const std::filesystem::path& folder) {
  Url url = Url::parse(text, folder);
  if (url.address == ":memory:") {
    throw Error::usage("a database in memory has nothing to copy", "Name a file.");
  }
  return url;
}

Url warehouse_url(const std::string& text, const std::filesystem::path& folder) {
  Url url = Url::parse(text, folder);
  if (url.is_files()) {
    throw Error::usage("files cannot be a warehouse",
                       "For a DuckDB file, end its name in .duckdb.");
  }
  if (url.scheme == "mysql") {
    throw Error::usage("MySQL and MariaDB cannot be a warehouse", "Use PostgreSQL or DuckDB.");
  }
  if (url.scheme == "odbc") {
    throw Error::usage("an odbc: URL cannot be a warehouse",
                       "Use DuckDB, PostgreSQL or SQL Server.");
  }
  if (url.scheme == "sqlite") {
    throw Error::usage(
        "SQLite cannot be a warehouse",
        "Use PostgreSQL or DuckDB; for a DuckDB file of this name, write duckdb:" + url.shown);
  }
  return url;
}

std::string default_source_name(const Url& url) {
  std::string name = url.database_name();
  std::ranges::replace_if(name, [](char c) { return std::string_view(".*:=@").contains(c); }, '_');
  return name;
}

}  // namespace martsync
