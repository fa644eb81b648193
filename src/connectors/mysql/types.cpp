#include "connectors/mysql/types.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "data/sql_text.h"

namespace martsync::mysql {
namespace {

constexpr Type unsigned_64{Kind::Decimal, 20, 0};

struct Plain {
  std::string_view name;
  Type type;
  Type if_unsigned;
  bool sorts;
};

constexpr std::array<Plain, 14> plain_types{{
    {"tinyint", {Kind::Int16}, {Kind::Int16}, true},
    {"smallint", {Kind::Int16}, {Kind::Int32}, true},
    {"mediumint", {Kind::Int32}, {Kind::Int32}, true},
    {"int", {Kind::Int32}, {Kind::Int64}, true},
    {"bigint", {Kind::Int64}, unsigned_64, true},
    {"year", {Kind::Int16}, {Kind::Int16}, false},
    {"float", {Kind::Float32}, {Kind::Float32}, false},
    {"double", {Kind::Float64}, {Kind::Float64}, false},
    {"date", {Kind::Date}, {Kind::Date}, true},
    {"datetime", {Kind::Timestamp}, {Kind::Timestamp}, true},
    {"timestamp", {Kind::TimestampTz}, {Kind::TimestampTz}, false},
    {"time", {Kind::Interval}, {Kind::Interval}, false},  // It runs from -838 to 838 hours.
    {"json", {Kind::Json}, {Kind::Json}, false},
    {"uuid", {Kind::Uuid}, {Kind::Uuid}, true},
}};

std::string as_utf8(const Declared& declared) {
  std::string name = quote(declared.name);
  if (declared.charset.starts_with("utf8") || declared.charset == "ascii") {
    return name;
  }
  std::string converted = "convert(" + name + " using utf8mb4)";
  if (declared.charset == "latin1" && declared.type != "mediumtext" &&
      declared.type != "longtext") {
    return converted;  // Each of its bytes stands for a character.
  }
  // With only a warning, the server puts ? for what it cannot convert and cuts what is too long.
  return fmt::format(
      "case when char_length(replace({0}, '?', '')) = char_length(replace({1}, '?', '')) and "
      "length({1}) <= @@max_allowed_packet then cast({1} as binary) when {0} is not null then "
      "x'ff' end",
      name, converted);
}

void map_decimal(const Declared& declared, bool computed, Field& field) {
  const bool fits = declared.precision <= Type::widest_decimal;
  if (fits || (computed && declared.scale < Type::widest_decimal)) {
    const int digits = std::max({declared.precision, declared.scale, 1});
    field.column.type = {Kind::Decimal, std::min(digits, Type::widest_decimal), declared.scale};
    field.sorts = true;
    field.widens = computed;
  }
}

}  // namespace

Field Field::read_as(const Column& wanted) const {
  Field field = *this;
  field.column = wanted;
  if (wanted.type != column.type) {
    field.value = "cast(" + value + " as char)";
    field.widens = false;
  }
  return field;
}

Field field_of(const Declared& declared, const Settings& settings, bool computed) {
  const std::string name = quote(declared.name);
  Field field{{declared.name, {Kind::Text}, declared.spelled}, name, std::min(declared.scale, 6)};
  Type& type = field.column.type;
  field.column.nullable = declared.nullable;

  if (const auto* plain = std::ranges::find(plain_types, declared.type, &Plain::name);
      plain != plain_types.end()) {
    type = declared.is_unsigned ? plain->if_unsigned : plain->type;
    field.sorts = plain->sorts;
    field.widens = type.is_temporal() && settings.zero_dates == Settings::ZeroDates::Text;
    if (declared.type == "tinyint" && declared.precision == 1 && settings.tinyint1_is_boolean) {
      type = {Kind::Boolean};
    }
  } else if (declared.type == "decimal") {
    map_decimal(declared, computed, field);
  } else if (declared.type == "bit") {
    type = declared.precision == 1 ? Type{Kind::Boolean} : Type{Kind::Int64};
    type = declared.precision == 64 ? unsigned_64 : type;
    field.value = "cast(" + name + " as unsigned)";
  } else if (!declared.charset.empty() && declared.charset != "binary") {
    field.sorts = declared.type == "char" || declared.type == "varchar";
  } else if (declared.type == "inet4" || declared.type == "inet6" || declared.type == "null") {
    field.value = "cast(" + name + " as char)";
  } else {
    type = {Kind::Blob};  // Shapes and vectors too, in the bytes that the server keeps.
    field.sorts = declared.type.ends_with("binary");
  }

  if (!declared.charset.empty() && type.kind != Kind::Blob) {
    field.value = as_utf8(declared);
  } else if (declared.zerofill || declared.type == "year") {
    field.value = type.is(Kind::Float32) ? name : "(" + name + " + 0)";  // Printed with no padding.
  }
  return field;
}

std::string values_of(const std::vector<Field>& fields) {
  return join(fields, ", ", [](const Field& field) { return field.value; });
}

std::string quote(std::string_view name) {
  std::string sql = "`";
  for (const char c : name) {
    sql.append(c == '`' ? 2 : 1, c);
  }
  return sql + '`';
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  for (const char c : bytes) {
    hex += digits[static_cast<unsigned char>(c) >> 4];
    hex += digits[c & 15];
  }
  return hex;
}

std::string literal(const Type& type, std::string_view printed) {
  const auto has_only = [&](std::string_view characters) {
    return !printed.empty() && printed.find_first_not_of(characters) == std::string_view::npos;
  };
  if (type.is(Kind::Blob)) {
    return "x'" + to_hex(printed) + "'";
  }
  if ((type.is_number() || type.is(Kind::Boolean)) && has_only("0123456789+-.e")) {
    return std::string(printed);
  }
  if (has_only("0123456789abcdef-:. ")) {
    return fmt::format("'{}'", printed);
  }
  return "_utf8mb4 x'" + to_hex(printed) + "'";
}

std::string is_zero_date(const std::string& value) {
  return fmt::format(
      "(year({0}) = 0 or month({0}) = 0 or day({0}) = 0 or day({0}) > day(last_day({0})))", value);
}

}  // namespace martsync::mysql
