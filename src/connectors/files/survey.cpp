#include "connectors/files/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "connectors/files/layout.h"
#include "connectors/files/records.h"
#include "data/names.h"
#include "data/sql_text.h"
#include "engine/carrying.h"

namespace martsync::files {
namespace {

constexpr std::int64_t sample_rows = 4096;
constexpr std::size_t head_bytes = 256 << 10;

bool is_settled(const Field& field) {
  return field.name.empty() || (!field.blank && field.doubt.about == Doubt::About::Nothing);
}

/// The few cells that keep a column of numbers or dates from having their type. They may be a row
/// of units or totals, which the user should hear of.
struct Oddities {
  void see(std::string_view cell, std::int64_t row) {
    constexpr std::int64_t enough = 1000;
    if (others > values + enough || bare(cell).empty()) {
      return;
    }
    if (is_value(cell)) {
      ++values;
    } else if (++others == 1) {
      first_row = row;
    }
  }
  [[nodiscard]] bool are_few() const { return others > 0 && others < values; }

  std::int64_t values = 0;
  std::int64_t others = 0;
  std::int64_t first_row = 0;
};

bool says_total(std::string_view cell) {
  static const std::set<std::string> words{"total", "totals", "grand total",
                                           "sum",   "summe",  "gesamt"};
  return words.contains(lower_case(bare(cell.substr(0, cell.find(':')))));
}

void find_types(engine::Database& database, const OpenFile& file, const FileSettings& settings,
                bool may_sample, bool rows_due, Description& description) {
  std::vector<Evidence> columns;
  columns.reserve(description.fields.size());
  for (const Field& field : description.fields) {
    columns.emplace_back(field.name, settings);
  }
  const bool point_is_usual = description.layout.delimiter.starts_with(',');
  Records records(database, file, description, settings, true);
  std::vector<Oddities> oddities(columns.size());
  std::int64_t rows = 0;
  bool ends_in_total = false;
  for (Batch batch(Records::columns(description)); records.next(batch); batch.clear()) {
    if (may_sample && rows >= sample_rows &&
        std::ranges::all_of(Evidence::conclude(columns, point_is_usual), is_settled)) {
      description.sampled = true;
      break;
    }
    const std::vector<Vector> fields = batch.columns();
    const std::size_t count = batch.size();
    rows_due = false;
    check_headings(description, fields, count);
    for (std::size_t row = 0; row < count; ++row) {
      if (is_empty_row(fields, row)) {
        continue;
      }
      ++rows;
      ends_in_total = !fields[0].is_null(row) && says_total(fields[0].bytes(row));
      for (std::size_t index = 0; index < fields.size(); ++index) {
        if (!fields[index].is_null(row)) {
          const std::string_view cell = fields[index].bytes(row);
          const bool is_text = cell.empty() && !description.layout.quotes_names;
          columns[index].see(cell, is_text ? Syntax::String : Syntax::Silent, rows);
          oddities[index].see(cell, rows);
        }
      }
    }
  }
  // Where DuckDB mistakes the line ends, it finds no row and no fault.
  if (rows_due) {
    throw Error("it has rows below its header, but none could be read");
  }
  description.fields = Evidence::conclude(columns, point_is_usual);
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const Field& field = description.fields[index];
    if (oddities[index].are_few() && !declared_type(settings, field.name)) {
      description.notes.push_back(fmt::format(
          "column {} is text, since row {} has no number or date there; see nulls and types",
          field.name, with_commas(oddities[index].first_row)));
    }
  }
  if (ends_in_total && !description.sampled) {
    description.notes.emplace_back(
        "its last row looks like a total, and is copied unless where leaves it out");
  }
}

void survey_delimited(engine::Database& database, const OpenFile& file,
                      const FileSettings& settings, bool may_sample, Description& description) {
  std::string head;
  file.read_text(settings.encoding,
                 [&](std::string_view text) { return head.append(text).size() < head_bytes; });
  const bool has_rows = find_layout(head, head.size() < head_bytes, settings, description);
  if (description.fields.empty()) {
    return;
  }
  try {
    find_types(database, file, settings, may_sample, has_rows, description);
  } catch (const Error& error) {
    if (description.untidy || error.cause != Error::Cause::Failure ||
        error.retry != Error::Retry::Never) {
      throw;
    }
    // What is still refused then is the file's fault, on the same line.
    description.untidy = true;
    find_types(database, file, settings, may_sample, has_rows, description);
  }
}

/// Any record may bring a new column, so all are looked at.
void survey_json(engine::Database& database, const OpenFile& file, const FileSettings& settings,
                 Description& description) {
  struct Member {
    std::size_t index;
    std::int64_t last_row = 0;
  };
  std::vector<Evidence> columns;
  std::map<std::string, Member> members;
  std::int64_t rows = 0;
  const MemberSink see = [&](std::string_view name, std::string_view value, Syntax syntax) {
    const auto [found, is_new] = members.try_emplace(lower_case(name), Member{columns.size()});
    if (name.empty() || std::exchange(found->second.last_row, rows) == rows) {
      throw Error(name.empty() ? fmt::format("record {} has a member with no name", rows)
                               : fmt::format("record {} has two members called {}", rows, name));
    }
    if (is_new) {
      columns.emplace_back(std::string(name), settings);
    }
    if (syntax != Syntax::Silent) {
      columns[found->second.index].see(value, syntax, rows);
    }
  };
  try {
    Records records(database, file, description, settings, true);
    for (Batch batch(Records::columns(description)); records.next(batch); batch.clear()) {
      const Vector objects = batch.column(0);
      for (std::size_t row = 0, count = batch.size(); row < count; ++row) {
        ++rows;
        split_object(objects.is_null(row) ? "" : objects.bytes(row), see);
      }
    }
  } catch (const Error& error) {
    if (error.cause == Error::Cause::Failure) {
      // This names the cause better, if the encoding is it.
      file.read_text(settings.encoding, [](std::string_view) { return true; });
    }
    throw;
  }
  description.fields = Evidence::conclude(columns, true);
}

void survey_parquet(engine::Database& database, const OpenFile& file, const FileSettings& settings,
                    Description& description) {
  engine::Connection connection(database);
  for (const TextRow& row : connection.describe("from " + read_parquet(file))) {
    const std::string name = row[0].value_or("");
    const std::string native = row[1].value_or("");
    const std::optional<Type> declared = declared_type(settings, name);
    description.fields.push_back({name, declared.value_or(engine::carrying_type(native)),
                                  native == "\"NULL\"" && !declared, native});
  }
  // DuckDB rounds these two as it reads them. The schema lists each column, then what is inside it.
  auto field = description.fields.begin();
  std::int64_t awaited = 0;
  for (const TextRow& row : connection.fetch(fmt::format(
           "select num_children, precision > {}, contains(logical_type, 'Timestamp') and "
           "contains(logical_type, 'isAdjustedToUTC=1') and contains(logical_type, 'NANOS=Nano') "
           "from parquet_schema({}) where column_id > 0 order by column_id",
           Type::widest_decimal, quote_text(file.alias())))) {
    if ((row[1] == "true" || row[2] == "true") && !declared_type(settings, field->name)) {
      field->doubt.about = row[1] == "true" ? Doubt::About::Digits : Doubt::About::Nanoseconds;
    }
    awaited = std::max<std::int64_t>(awaited - 1, 0) + std::stoll(row[0].value_or("0"));
    if (awaited == 0 && ++field == description.fields.end()) {
      break;
    }
  }
}

}  // namespace

Description survey(engine::Database& database, const OpenFile& file, FileFormat format,
                   const FileSettings& settings, bool may_sample) {
  Description description{format};
  if (format == FileFormat::Parquet) {
    try {
      survey_parquet(database, file, settings, description);
    } catch (const Error& error) {
      throw parquet_error(error, file);
    }
  } else if (format == FileFormat::JsonLines) {
    survey_json(database, file, settings, description);
  } else {
    survey_delimited(database, file, settings, may_sample, description);
  }
  return description;
}

std::string read_parquet(const OpenFile& file) {
  return fmt::format("read_parquet({}, hive_partitioning = false)", quote_text(file.alias()));
}

Error parquet_error(Error error, const OpenFile& file) {
  if (error.message.contains(file.alias())) {
    return Error("it is not Parquet, or is cut short or damaged",
                 "If it is still being written, run again when it is complete.");
  }
  return error;
}

}  // namespace martsync::files
