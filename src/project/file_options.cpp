#include "project/file_options.h"

#include <map>

#include "data/declared_type.h"
#include "project/text_file.h"

namespace martsync {
namespace {

std::string read_encoding(const Value& value) {
  const std::string name = lower_case(value.text());
  // iconv takes what follows a slash as leave to drop characters.
  if (name.contains('/')) {
    throw value.must_be("the name of an encoding");
  }
  return name == "utf8" ? "utf-8" : name == "latin-1" ? "latin1" : name;
}

std::string read_delimiter(const Value& value) {
  static const std::map<std::string, std::string> words{
      {"tab", "\t"}, {"\\t", "\t"}, {"space", " "}, {"comma", ","}, {"semicolon", ";"}};
  std::string text = value.text();
  if (const auto word = words.find(lower_case(text)); word != words.end()) {
    return word->second;
  }
  constexpr std::size_t longest = 4;
  if (text.size() > longest || text.find_first_of("\r\n") != std::string::npos) {
    throw value.must_be("up to four bytes, or the word tab or space");
  }
  return text;
}

std::string read_character(const Value& value) {
  const std::string text = value.text();
  if (text.size() != 1 && text != "none") {
    throw value.must_be("one character, or the word none");
  }
  return text == "none" ? "" : text;
}

std::vector<std::string> read_texts(const Value& value) {
  std::vector<std::string> texts;
  for (const Mention& mention : value.one_or_more_mentions()) {
    texts.push_back(mention.text);
  }
  return texts;
}

Type read_type(const Value& value) {
  const std::string text = lower_case(trimmed(value.text()));
  if (const std::optional<Type> type = declared_type(text)) {
    return *type;
  }
  if (text.starts_with("decimal") || text.starts_with("numeric(")) {
    throw text.ends_with(')')
        ? value.must_be("decimal(DIGITS,PLACES), with at most 38 digits")
        : value.must_be("decimal(DIGITS,PLACES)", "Inside { }, put it in quotes.");
  }
  throw value.not_among(declared_type_names());
}

/// Applies `edit`, and notes where the project first speaks of files.
Edit<TableSettings> about_files(const Value& value, Edit<FileSettings> edit) {
  return [key = value.key(), kept = std::move(edit)](TableSettings& settings) {
    kept(settings.files);
    settings.speaks_of_files = settings.speaks_of_files.value_or(key);
  };
}

}  // namespace

const Options<FileSettings>& reading_options() {
  using File = FileSettings;
  static const Options<File> options{
      choice_option("format", &File::format,
                    "It overrules the files' endings: csv, tsv, jsonl or parquet.",
                    Choices<FileFormat>{{"csv", FileFormat::Csv},
                                        {"tsv", FileFormat::Tsv},
                                        {"jsonl", FileFormat::JsonLines},
                                        {"parquet", FileFormat::Parquet}}),
      {"encoding", ValueForm::Text, "It is the files' encoding, such as windows-1252 or utf-16.",
       [](const Value& v) { return set(&File::encoding, read_encoding(v)); }},
      {"delimiter", ValueForm::Text, "It separates the fields, such as \";\" or the word tab.",
       [](const Value& v) { return set(&File::delimiter, read_delimiter(v)); }},
      {"quote", ValueForm::Text, "It is the character around a quoted field, or none.",
       [](const Value& v) { return set(&File::quote, read_character(v)); }},
      {"escape", ValueForm::Text, "It is the character before a quote inside quotes.",
       [](const Value& v) { return set(&File::escape, read_character(v)); }},
      {"header_line", ValueForm::Text,
       "It is the header's line, from 1; 0 says that there is none.",
       [](const Value& v) { return set(&File::header_line, v.count(0, 1000)); }},
      choice_option("decimal_mark", &File::decimal_mark,
                    "It is point for 1,234.5 or comma for 1.234,5.",
                    Choices<char>{{"point", '.'}, {"comma", ','}, {".", '.'}, {",", ','}}),
      choice_option(
          "date_order", &File::date_order,
          "It is dmy where 03/04/2026 is in April, and mdy where in March.",
          Choices<DateOrder>{{"dmy", DateOrder::DayFirst}, {"mdy", DateOrder::MonthFirst}}),
      {"nulls", ValueForm::List,
       "It lists what stands for NULL besides an empty field, such as [NA].",
       [](const Value& v) { return set(&File::nulls, read_texts(v)); }},
  };
  return options;
}

Edit<TableSettings> read_files(const Value& value) {
  for (const Mention& glob : value.one_or_more_mentions()) {
    const std::filesystem::path path = std::filesystem::path(glob.text).lexically_normal();
    if (path.is_absolute() || *path.begin() == "..") {
      throw glob.error("files must be inside the source's folder", "Write paths from there.");
    }
  }
  return about_files(value, set(&FileSettings::files, read_texts(value)));
}

Edit<TableSettings> read_reading(const Value& value) {
  return about_files(value, read_options(value, reading_options()));
}

Edit<TableSettings> read_types(const Value& value) {
  std::vector<Mention> columns;
  std::map<std::string, Type> types;
  for (const Value& entry : value.entries()) {
    columns.push_back(entry.key());
    types[lower_case(entry.key().text)] = read_type(entry);
  }
  const Edit<TableSettings> set_types = about_files(value, [types](FileSettings& files) {
    for (const auto& [name, type] : types) {
      files.types[name] = type;
    }
  });
  return [set_types, note = add(&TableSettings::typed_columns, columns)](TableSettings& settings) {
    set_types(settings);
    note(settings);
  };
}

}  // namespace martsync
