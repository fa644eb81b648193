#include "data/type.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "martsync/error.h"

namespace martsync {
namespace {

struct KindFacts {
  std::string_view name;
  std::size_t width;
  int digits;  ///< Of an integer.
};

constexpr std::array<KindFacts, 17> kinds{{
    {"BOOLEAN", 1, 0},
    {"SMALLINT", 2, 5},
    {"INTEGER", 4, 10},
    {"BIGINT", 8, 19},
    {"FLOAT", 4, 0},
    {"DOUBLE", 8, 0},
    {"DECIMAL", 16, 0},
    {"VARCHAR", 0, 0},
    {"JSON", 0, 0},
    {"BLOB", 0, 0},
    {"UUID", 16, 0},
    {"DATE", 4, 0},
    {"TIME", 8, 0},
    {"TIME WITH TIME ZONE", 8, 0},
    {"TIMESTAMP", 8, 0},
    {"TIMESTAMP WITH TIME ZONE", 8, 0},
    {"INTERVAL", 16, 0},
}};

const KindFacts& facts(Kind kind) { return kinds.at(static_cast<std::size_t>(kind)); }

bool is_integer(const Type& type) { return facts(type.kind).digits > 0; }
bool is_exact(const Type& type) { return is_integer(type) || type.kind == Kind::Decimal; }
bool fits_double(const Type& type) {
  return type.kind == Kind::Int16 || type.kind == Kind::Int32 || type.kind == Kind::Float32;
}
int whole_digits(const Type& type) {
  return is_integer(type) ? facts(type.kind).digits : type.precision - type.scale;
}

/// Whether `wide` holds every value of `narrow`, exact numbers aside.
bool holds(const Type& wide, const Type& narrow) {
  return wide == narrow || (wide.is(Kind::Text) && narrow.kind != Kind::Blob) ||
         (wide.depth == narrow.depth &&
          ((wide.kind == Kind::Float64 && fits_double(narrow)) ||
           (wide.kind == Kind::Timestamp && narrow.kind == Kind::Date)));
}

}  // namespace

std::string Type::text() const {
  std::string spelled(facts(kind).name);
  if (kind == Kind::Decimal) {
    spelled += fmt::format("({},{})", precision, scale);
  }
  for (int level = 0; level < depth; ++level) {
    spelled += "[]";
  }
  return spelled;
}

std::optional<Type> Type::parse(std::string_view text) {
  Type type;
  for (; text.ends_with("[]"); text.remove_suffix(2)) {
    ++type.depth;
  }
  const std::size_t open = text.find('(');
  const auto* found = std::ranges::find(kinds, text.substr(0, open), &KindFacts::name);
  if (found == kinds.end()) {
    return std::nullopt;
  }
  type.kind = static_cast<Kind>(found - kinds.begin());
  if (const std::size_t comma = text.find(','); open < comma && comma < text.size()) {
    std::from_chars(text.data() + open + 1, text.data() + comma, type.precision);
    std::from_chars(text.data() + comma + 1, text.data() + text.size(), type.scale);
  }
  return type;
}

std::size_t Type::width() const {
  if (kind == Kind::Decimal && precision <= 18) {
    if (precision <= 4) {
      return 2;
    }
    return precision <= 9 ? 4 : 8;
  }
  return facts(kind).width;
}

std::optional<Type> common_type(const Type& a, const Type& b) {
  if (holds(a, b) || holds(b, a)) {
    return holds(a, b) ? a : b;
  }
  if (a.depth != b.depth || !is_exact(a) || !is_exact(b)) {
    return std::nullopt;
  }
  if (is_integer(a) && is_integer(b)) {
    return a.kind > b.kind ? a : b;
  }
  const int scale = std::max(a.scale, b.scale);
  const int precision = std::max(whole_digits(a), whole_digits(b)) + scale;
  if (precision > Type::widest_decimal) {
    return std::nullopt;
  }
  return Type{Kind::Decimal, precision, scale, a.depth};
}

Column Column::decoded() const {
  Column column = *this;
  column.relayed = false;
  return column;
}

std::vector<std::string> names_of(const Columns& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) {
    names.push_back(column.name);
  }
  return names;
}

const Column* find_column(const Columns& columns, std::string_view name) {
  const auto found = std::ranges::find(columns, name, &Column::name);
  return found == columns.end() ? nullptr : &*found;
}

Columns pick_columns(const Columns& columns, const std::vector<std::string>& names) {
  Columns picked;
  for (const std::string& name : names) {
    const Column* column = find_column(columns, name);
    if (column == nullptr) {
      throw Error("there is no column " + name);
    }
    picked.push_back(*column);
  }
  return picked;
}

}  // namespace martsync
