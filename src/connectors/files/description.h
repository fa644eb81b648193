#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connectors/files/cells.h"
#include "martsync/error.h"

namespace martsync::files {

/// Why a column cannot be read until the project says more.
struct Doubt {
  enum class About : std::uint8_t {
    Nothing,
    DateOrder,
    DecimalMark,
    DeclaredType,
    Nanoseconds,
    Digits,
  };

  About about = About::Nothing;
  std::int64_t row = 0;  ///< The first that raises it, from 1; 0 if none in particular does.
  std::string value{};   ///< That row's. The ledger leaves it out.

  bool operator==(const Doubt&) const = default;
};

/// One column of one file.
struct Field {
  std::string name;  ///< Empty for the blank columns beside a spreadsheet's table.
  Type type{};
  bool blank = false;    ///< It has no value, so any type suits it.
  std::string native{};  ///< Of Parquet, as DuckDB spells it.
  Spelling spelling{};
  Doubt doubt{};

  bool operator==(const Field&) const = default;
};

/// How the records of a delimited file are laid out.
struct Layout {
  std::string delimiter;  ///< Empty for a file of one column.
  std::string line_end = "\n";
  int skipped_records = 0;  ///< Above the header.
  bool has_header = true;
  bool quotes_names = false;  ///< Its writer quotes what needs no quotes, so `""` may mean NULL.

  bool operator==(const Layout&) const = default;
};

/// What has been learnt about a file's contents, so that it need not be learnt again.
struct Description {
  FileFormat format = FileFormat::Csv;
  Layout layout{};
  std::vector<Field> fields{};
  bool untidy = false;   ///< DuckDB reads it only once its line ends are made alike.
  bool sampled = false;  ///< Only its first rows have been looked at.
  std::vector<std::string> notes{};

  /// By a name in any letter case; null if it has none.
  [[nodiscard]] const Field* find(const std::string& name) const;

  bool operator==(const Description&) const = default;
};

/// The type that the project gives a column, by its name in any letter case.
std::optional<Type> declared_type(const FileSettings& settings, const std::string& name);

/// The type for the values of both. Numbers that no decimal holds meet in a double, as far as it
/// holds them; all else meets in text.
Type wider_type(const Type& a, const Type& b);

/// What is wrong with `field`, whose doubt is not settled, and the option that settles it.
Error doubt_error(const Field& field, const FileSettings& settings);

}  // namespace martsync::files
