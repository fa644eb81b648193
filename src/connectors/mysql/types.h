#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "connectors/mysql/settings.h"
#include "data/type.h"

namespace martsync::mysql {

/// A column as the catalog, or a statement's result, declares it.
struct Declared {
  std::string name;
  std::string type;       ///< Its bare name, such as `int`.
  std::string spelled{};  ///< In full, such as `int(10) unsigned`.
  std::string charset{};  ///< Empty for all but text.
  int precision = 0;      ///< Digits, bits, or the width that an integer is shown in.
  int scale = 0;          ///< Of a decimal, or of the seconds of a time.
  bool is_unsigned = false;
  bool zerofill = false;
  bool nullable = true;
};

/// A column, and how its values are asked for.
struct Field {
  Column column;
  std::string value;  ///< SQL for what is sent. Text comes as UTF-8, or else is not valid as that.
  int decimals = 0;   ///< Of the seconds, when the server prints a time.
  /// Literals of its values compare with the column in the order of an index on it.
  bool sorts = false;
  bool widens = false;  ///< A value that its type cannot hold turns the column into text.
  bool in_hex = false;  ///< It is 64 bits, which the server would be slower to make a number of.

  /// The same, to be read as `wanted`, which is its own column or that widened to text.
  [[nodiscard]] Field read_as(const Column& wanted) const;
};

/// In a view or a query, a column is `computed`: its declared digits are a bound, and often loose.
Field field_of(const Declared& declared, const Settings& settings, bool computed);

/// What follows SELECT.
std::string values_of(const std::vector<Field>& fields);

/// `` `name` ``
std::string quote(std::string_view name);

/// A value of this type, from the bytes that the server prints for it. It reads the same in every
/// sql_mode, and text takes on the collation of the column that it is compared with.
std::string literal(const Type& type, std::string_view printed);

std::string to_hex(std::string_view bytes);

/// The condition for a date that no calendar has, such as 0000-00-00, 2020-00-05 or 2020-02-31.
std::string is_zero_date(const std::string& value);

}  // namespace martsync::mysql
