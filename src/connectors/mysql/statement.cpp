#include "connectors/mysql/statement.h"

#include <mysql.h>

#include <algorithm>
#include <array>
#include <span>

#include "martsync/error.h"

namespace martsync::mysql {
namespace {

using Form = Cell::Form;

struct WireType {
  enum_field_types number;
  const char* name;
  Form form;
  std::size_t width;
};

/// Any other travels as bytes behind their length.
constexpr std::array<WireType, 19> wire_types{{
    {MYSQL_TYPE_TINY, "tinyint", Form::Signed, 1},
    {MYSQL_TYPE_SHORT, "smallint", Form::Signed, 2},
    {MYSQL_TYPE_YEAR, "year", Form::Signed, 2},
    {MYSQL_TYPE_INT24, "mediumint", Form::Signed, 4},
    {MYSQL_TYPE_LONG, "int", Form::Signed, 4},
    {MYSQL_TYPE_LONGLONG, "bigint", Form::Signed, 8},
    {MYSQL_TYPE_FLOAT, "float", Form::Float, 4},
    {MYSQL_TYPE_DOUBLE, "double", Form::Float, 8},
    {MYSQL_TYPE_DATE, "date", Form::Date, 0},
    {MYSQL_TYPE_NEWDATE, "date", Form::Date, 0},
    {MYSQL_TYPE_DATETIME, "datetime", Form::Date, 0},
    {MYSQL_TYPE_TIMESTAMP, "timestamp", Form::Date, 0},
    {MYSQL_TYPE_TIME, "time", Form::Time, 0},
    {MYSQL_TYPE_DECIMAL, "decimal", Form::Bytes, 0},
    {MYSQL_TYPE_NEWDECIMAL, "decimal", Form::Bytes, 0},
    {MYSQL_TYPE_BIT, "bit", Form::Bytes, 0},
    {MYSQL_TYPE_JSON, "json", Form::Bytes, 0},
    {MYSQL_TYPE_GEOMETRY, "geometry", Form::Bytes, 0},
    {MYSQL_TYPE_NULL, "null", Form::Bytes, 0},
}};

constexpr unsigned binary_charset = 63;

WireType wire_type(const MYSQL_FIELD& field) {
  const auto* found = std::ranges::find(wire_types, field.type, &WireType::number);
  if (found != wire_types.end()) {
    return *found;
  }
  return {field.type, field.charsetnr == binary_charset ? "blob" : "longtext", Form::Bytes, 0};
}

std::span<const MYSQL_FIELD> fields_of(MYSQL_STMT* statement) {
  return {mariadb_stmt_fetch_fields(statement), mysql_stmt_field_count(statement)};
}

std::string attribute(const MYSQL_FIELD& field, mariadb_field_attr_t which) {
  MARIADB_CONST_STRING text{};
  mariadb_field_attr(&text, &field, which);
  return text.length == 0 ? "" : std::string(text.str, text.length);
}

Declared declared_as(const MYSQL_FIELD& field) {
  Declared declared{std::string(field.name, field.name_length), wire_type(field).name};
  declared.is_unsigned = (field.flags & UNSIGNED_FLAG) != 0;
  declared.zerofill = (field.flags & ZEROFILL_FLAG) != 0;
  declared.precision = static_cast<int>(std::min(field.length, 100UL));
  declared.scale = static_cast<int>(field.decimals);
  if (declared.type == "decimal") {  // Its length counts the point and the sign.
    declared.precision -= (declared.scale > 0 ? 1 : 0) + (declared.is_unsigned ? 0 : 1);
  }
  if (declared.type == "longtext") {
    const MARIADB_CHARSET_INFO* charset = mariadb_get_charset_by_nr(field.charsetnr);
    declared.charset = charset == nullptr ? "unknown" : charset->csname;
  }
  if (attribute(field, MARIADB_FIELD_ATTR_FORMAT_NAME) == "json") {
    declared.type = "json";
  } else if (attribute(field, MARIADB_FIELD_ATTR_DATA_TYPE_NAME) == "uuid") {
    declared.type = "uuid";
  }
  declared.spelled = declared.type;
  return declared;
}

/// Notes where a value lies in the library's buffer, and steps over it.
void note_cell(void* cells, unsigned column, unsigned char** row) {
  Cell& cell = static_cast<Cell*>(cells)[column];
  if (row == nullptr) {
    cell.bytes = {};
    return;
  }
  constexpr unsigned char first_long_length = 251;
  std::size_t length = cell.width;
  if (length == 0) {
    length = **row < first_long_length ? *(*row)++ : mysql_net_field_length(row);
  }
  cell.bytes = {reinterpret_cast<const char*>(*row), length};
  *row += length;
}

}  // namespace

Statement::Statement(Connection& connection, const std::string& sql)
    : connection_(connection), handle_(mysql_stmt_init(connection.handle()), mysql_stmt_close) {
  if (!handle_) {
    connection_.fail();
  }
  if (mysql_stmt_prepare(handle_.get(), sql.data(), sql.size()) != 0) {
    fail();
  }
  if (mysql_stmt_param_count(handle_.get()) > 0) {
    throw Error("its SQL has a ? that stands for no value");
  }
}

Statement::~Statement() {
  connection_.expect_to_wait();
  try {
    while (fetch()) {
      connection_.check_cancellation();
    }
  } catch (const Error& error) {
    if (error.cause == Error::Cause::Cancelled) {
      connection_.abandon();
    }
  }
}

std::vector<Declared> Statement::describe() const {
  std::vector<Declared> columns;
  for (const MYSQL_FIELD& field : fields_of(handle_.get())) {
    columns.push_back(declared_as(field));
  }
  return columns;
}

void Statement::execute() {
  connection_.expect_to_wait();
  if (mysql_stmt_execute(handle_.get()) != 0) {
    fail();
  }
  for (const MYSQL_FIELD& field : fields_of(handle_.get())) {
    const WireType type = wire_type(field);
    const bool is_unsigned = type.form == Form::Signed && (field.flags & UNSIGNED_FLAG) != 0;
    cells_.push_back({is_unsigned ? Form::Unsigned : type.form, type.width});
  }
  mysql_stmt_attr_set(handle_.get(), STMT_ATTR_CB_USER_DATA, cells_.data());
  mysql_stmt_attr_set(handle_.get(), STMT_ATTR_CB_RESULT, reinterpret_cast<void*>(note_cell));
  has_more_ = true;
}

bool Statement::fetch() {
  if (!has_more_) {
    return false;
  }
  connection_.expect_to_wait();
  const int outcome = mysql_stmt_fetch(handle_.get());
  has_more_ = outcome == 0;
  if (!has_more_ && outcome != MYSQL_NO_DATA) {
    fail();
  }
  return has_more_;
}

void Statement::fail() {
  connection_.fail(mysql_stmt_errno(handle_.get()), mysql_stmt_error(handle_.get()));
}

}  // namespace martsync::mysql
