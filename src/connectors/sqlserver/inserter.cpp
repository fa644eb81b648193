#include "connectors/sqlserver/inserter.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "connectors/odbc/unicode.h"
#include "data/sql_text.h"

namespace martsync::sqlserver {
namespace {

using odbc::Wire;

constexpr std::size_t most_rows = 1000;
constexpr std::size_t most_bytes = 4 << 20;

std::string parameter_for(const NativeType& type) {
  // Without a style, what a datetime's text means depends on the login's language.
  return type.name.ends_with("datetime") ? "convert(" + type.name + ", ?, 121)"
                                         : "cast(? as " + type.text() + ")";
}

struct Binding {
  SQLSMALLINT c_type;
  SQLSMALLINT sql_type;
  SQLULEN size;
};

Binding binding_for(Wire wire, std::size_t width, bool is_freetds) {
  constexpr SQLULEN longest_short = 8000;
  // Each driver has its own way to say `max`. FreeTDS would take Microsoft's for a length of 1.
  if (width > longest_short) {
    const bool is_text = wire == Wire::Text;
    const int short_type = is_text ? SQL_WVARCHAR : SQL_VARBINARY;
    const int long_type = is_text ? SQL_WLONGVARCHAR : SQL_LONGVARBINARY;
    return {static_cast<SQLSMALLINT>(is_text ? SQL_C_WCHAR : SQL_C_BINARY),
            static_cast<SQLSMALLINT>(is_freetds ? long_type : short_type), is_freetds ? width : 0};
  }
  switch (wire) {
    case Wire::Integer:
      return {SQL_C_SBIGINT, SQL_BIGINT, 19};
    case Wire::Real:
      return {SQL_C_FLOAT, SQL_REAL, 7};
    case Wire::Double:
      return {SQL_C_DOUBLE, SQL_DOUBLE, 15};
    case Wire::Text:
      return {SQL_C_WCHAR, SQL_WVARCHAR, longest_short / 2};
    case Wire::Bytes:
      return {SQL_C_BINARY, SQL_VARBINARY, longest_short};
    default:
      return {SQL_C_CHAR, SQL_VARCHAR, 64};
  }
}

}  // namespace

Inserter::Inserter(odbc::Connection& connection, const std::string& table,
                   std::vector<NativeType> types)
    : connection_(connection),
      types_(std::move(types)),
      insert_(fmt::format("insert into {} values ({})", table, join(types_, ", ", parameter_for))) {
}

bool Inserter::add(const CellRow& row) {
  CellRow& kept = rows_.emplace_back(row);
  for (std::size_t index = 0; index < kept.size(); ++index) {
    if (kept[index] && types_[index].relay_wire() == Wire::Text) {
      const std::u16string wide = odbc::to_utf16(*kept[index]);
      kept[index]->assign(reinterpret_cast<const char*>(wide.data()), 2 * wide.size());
    }
    bytes_ += sizeof(Cell) + (kept[index] ? kept[index]->size() : 0);
  }
  return rows_.size() >= most_rows || bytes_ >= most_bytes;
}

std::int64_t Inserter::flush() {
  std::int64_t stored = 0;
  // Every row of an array takes the room of its longest, so a long one goes with few others.
  for (std::size_t first = 0, end = 0; first < rows_.size(); first = end) {
    std::vector<std::size_t> widths(types_.size());
    for (; end < rows_.size(); ++end) {
      for (std::size_t index = 0; index < widths.size(); ++index) {
        widths[index] = std::max(widths[index], rows_[end][index] ? rows_[end][index]->size() : 0);
      }
      if (end > first &&
          std::reduce(widths.begin(), widths.end()) * (end + 1 - first) > most_bytes) {
        break;
      }
    }
    stored += send(first, end);
  }
  rows_.clear();
  bytes_ = 0;
  return stored;
}

std::int64_t Inserter::send(std::size_t first, std::size_t end) {
  const std::size_t count = end - first;
  std::vector<std::vector<char>> values(types_.size());
  std::vector<std::vector<SQLLEN>> lengths(types_.size(),
                                           std::vector<SQLLEN>(count, SQL_NULL_DATA));
  std::vector<SQLUSMALLINT> statuses(count, SQL_PARAM_UNUSED);
  const bool is_freetds = connection_.info_text(SQL_DRIVER_NAME).contains("tds");
  odbc::Statement statement(connection_);
  statement.prepare(insert_);
  statement.check(
      SQLSetStmtAttr(statement.handle(), SQL_ATTR_PARAMSET_SIZE, odbc::as_attribute(count), 0));
  statement.check(
      SQLSetStmtAttr(statement.handle(), SQL_ATTR_PARAM_STATUS_PTR, statuses.data(), 0));
  for (std::size_t index = 0; index < types_.size(); ++index) {
    const Wire wire = types_[index].relay_wire();
    std::size_t width = wire == Wire::Real ? sizeof(float) : sizeof(double);
    for (std::size_t row = first; row < end; ++row) {
      width = std::max(width, rows_[row][index] ? rows_[row][index]->size() : 0);
    }
    values[index].resize(count * width);
    for (std::size_t row = 0; row < count; ++row) {
      if (const Cell& cell = rows_[first + row][index]) {
        lengths[index][row] = static_cast<SQLLEN>(cell->copy(&values[index][row * width], width));
      }
    }
    const Binding binding = binding_for(wire, width, is_freetds);
    statement.check(SQLBindParameter(statement.handle(), static_cast<SQLUSMALLINT>(index + 1),
                                     SQL_PARAM_INPUT, binding.c_type, binding.sql_type,
                                     binding.size, 0, values[index].data(),
                                     static_cast<SQLLEN>(width), lengths[index].data()));
  }
  statement.execute();
  // One bad row among good ones is only a warning for the array.
  if (std::ranges::contains(statuses, SQL_PARAM_ERROR)) {
    statement.check(SQL_ERROR);
  }
  statement.finish();
  return std::ranges::count(statuses, SQL_PARAM_SUCCESS) +
         std::ranges::count(statuses, SQL_PARAM_SUCCESS_WITH_INFO);
}

}  // namespace martsync::sqlserver
