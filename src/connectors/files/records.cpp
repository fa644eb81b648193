#include "connectors/files/records.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "connectors/files/layout.h"
#include "data/names.h"
#include "data/sql_text.h"

namespace martsync::files {
namespace {

OpenFile plain_copy(const OpenFile& file, const Description& description,
                    const FileSettings& settings) {
  OpenFile copy = OpenFile::scratch(settings.has_masks);
  Tidier tidier(description.layout, settings);
  file.read_text(settings.encoding, [&](std::string_view text) {
    copy.append(description.untidy ? tidier.add(text) : std::string(text));
    return true;
  });
  if (description.untidy) {
    copy.append(tidier.finish());
  }
  return copy;
}

std::string read_csv(const OpenFile& file, const Description& description,
                     const FileSettings& settings, bool in_order) {
  // A file of one column is split at a control character that text does not have.
  constexpr const char* unit_separator = "\x1f";
  const Layout& layout = description.layout;
  // Told that lines end in CRLF, DuckDB 1.5 finds no row; it sees that well enough by itself.
  const bool plain_ends = description.untidy || layout.line_end == "\n";
  std::vector<std::string> nulls = settings.nulls;
  nulls.emplace_back();
  return fmt::format(
      "from read_csv({}, compression = '{}', auto_detect = false, hive_partitioning = false, "
      "columns = {{{}}}, delim = {}, quote = {}, escape = {}, {}skip = {}, "
      "header = {}, nullstr = [{}], allow_quoted_nulls = false, strict_mode = true, "
      "max_line_size = {}, buffer_size = {}, parallel = {})",
      quote_text(file.alias()), file.compression(),
      join(Records::columns(description), ", ",
           [](const Column& column) { return column.name + ": 'VARCHAR'"; }),
      quote_text(layout.delimiter.empty() ? unit_separator : layout.delimiter),
      quote_text(settings.quote),
      quote_text(settings.escape.empty() ? settings.quote : settings.escape),
      plain_ends ? R"(new_line = '\n', )" : "", layout.skipped_records, layout.has_header,
      join(nulls, ", ", quote_text), longest_record, longest_record, !in_order);
}

/// The number after the first `lead`, or the last.
std::string number_after(const std::string& message, std::string_view lead, bool last) {
  const std::size_t found = last ? message.rfind(lead) : message.find(lead);
  if (found == std::string::npos) {
    return "";
  }
  const std::size_t start = found + lead.size();
  return message.substr(start, message.find_first_not_of("0123456789", start) - start);
}

/// DuckDB's own words quote the line, and advise options that are not ours.
Error reworded(const Error& error, bool is_json) {
  const std::string& said = error.message;
  if (error.cause != Error::Cause::Failure || !error.quotes_values) {
    return error;
  }
  if (is_json) {
    const std::string line = number_after(said, " in line ", false);
    const std::string record = number_after(said, " in record/value ", false);
    return Error(said.contains("maximum_object_size")
                     ? "it has an object of more than 16 MB"
                     : "it is not valid JSON" +
                           (line.empty() && record.empty() ? "" : " near record " + line + record));
  }
  const std::string number = number_after(said, "CSV Error on Line: ", false);
  const std::string line = number.empty() ? "a line" : "line " + number;
  if (const std::string wanted = number_after(said, "Expected Number of Columns: ", true);
      !wanted.empty()) {
    const bool more = std::stoll("0" + number_after(said, " Found: ", true)) > std::stoll(wanted);
    return Error(
        fmt::format("{} has {} fields than the header's {}", line, more ? "more" : "fewer", wanted),
        "Mend that line. If the file is laid out otherwise, say so with delimiter, quote or "
        "header_line under read.");
  }
  return Error(said.contains("Maximum line size")
                   ? line + " is longer than 16 MB"
                   : line + " has a quote that is never closed, or text after a closing quote",
               "Mend that line. If quotes are escaped with a backslash or mean nothing here, give "
               "this table read: {escape: \\} or read: {quote: none}.");
}

void skip_space(std::string_view& json) {
  json.remove_prefix(std::min(json.find_first_not_of(" \t\r\n"), json.size()));
}

/// Takes one value, of JSON that DuckDB has found valid, and the space around it.
std::string_view take_value(std::string_view& json) {
  skip_space(json);
  std::size_t end = 0;
  for (int depth = 0; end < json.size(); ++end) {
    const char c = json[end];
    if (c == '"') {
      for (++end; end < json.size() && json[end] != '"'; ++end) {
        end += json[end] == '\\' ? 1 : 0;
      }
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (depth == 0 && (c == ',' || c == ':' || c == '}' || (c >= 0 && c <= ' '))) {
      break;
    } else if (c == '}' || c == ']') {
      --depth;
    }
  }
  const std::string_view value = json.substr(0, end);
  json.remove_prefix(value.size());
  skip_space(json);
  return value;
}

std::string_view unquoted(std::string_view string, std::string& storage) {
  if (!string.contains('\\')) {
    return string.substr(1, string.size() - 2);
  }
  return storage = nlohmann::json::parse(string).get<std::string>();
}

}  // namespace

Records::Records(engine::Database& database, const OpenFile& file, const Description& description,
                 const FileSettings& settings, bool in_order)
    : is_json_(description.format == FileFormat::JsonLines), connection_(database) {
  if (description.untidy || settings.encoding != "utf-8") {
    copy_ = plain_copy(file, description, settings);
  }
  const OpenFile& plain = copy_ ? *copy_ : file;
  select_ = is_json_ ? fmt::format(
                           "select json::VARCHAR from read_json_objects({}, compression = '{}', "
                           "format = 'auto', hive_partitioning = false)",
                           quote_text(plain.alias()), plain.compression())
                     : read_csv(plain, description, settings, in_order);
}

Columns Records::columns(const Description& description) {
  Columns columns(description.format == FileFormat::JsonLines ? 1 : description.fields.size());
  for (std::size_t index = 0; index < columns.size(); ++index) {
    columns[index].name = fmt::format("c{}", index);
  }
  return columns;
}

bool Records::next(Batch& batch) {
  try {
    if (!rows_) {
      rows_ = connection_.read(select_);
    }
    return rows_->next(batch);
  } catch (const Error& error) {
    throw reworded(error, is_json_);
  }
}

bool is_empty_row(const std::vector<Vector>& fields, std::size_t row) {
  // Alone on its line, "" is the one way to write an empty text.
  return std::ranges::all_of(fields, [&](const Vector& field) {
    return field.is_null(row) || (fields.size() > 1 && bare(field.bytes(row)).empty());
  });
}

void check_headings(const Description& description, const std::vector<Vector>& fields,
                    std::size_t rows) {
  for (std::size_t index = 0; index < fields.size(); ++index) {
    for (std::size_t row = 0; description.fields[index].name.empty() && row < rows; ++row) {
      if (!fields[index].is_null(row) && !bare(fields[index].bytes(row)).empty()) {
        throw Error(fmt::format("column {} has values, but no name in the header", index + 1),
                    "Name it, or give this table the header's line, as in read: {header_line: 1}.");
      }
    }
  }
}

void split_object(std::string_view json, const MemberSink& sink) {
  skip_space(json);
  if (!json.starts_with('{')) {
    throw Error("it has a record that is not a JSON object");
  }
  std::string name_storage;
  std::string value_storage;
  while (!json.empty() && !json.starts_with('}')) {
    json.remove_prefix(1);
    const std::string_view name = take_value(json);
    if (name.empty()) {
      return;
    }
    json.remove_prefix(1);
    const std::string_view value = take_value(json);
    const char first = value.front();
    const Syntax syntax = first == '"'                          ? Syntax::String
                          : first == '{' || first == '['        ? Syntax::Nested
                          : value == "true" || value == "false" ? Syntax::Boolean
                          : value == "null"                     ? Syntax::Silent
                                                                : Syntax::Number;
    sink(unquoted(name, name_storage), first == '"' ? unquoted(value, value_storage) : value,
         syntax);
  }
}

}  // namespace martsync::files
