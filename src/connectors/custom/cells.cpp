#include "connectors/custom/cells.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "connectors/files/cells.h"

namespace martsync {
namespace {

template <typename Narrow>
bool set_whole(Vector& values, std::size_t row, std::int64_t number) {
  values.set(row, static_cast<Narrow>(number));
  return std::in_range<Narrow>(number);
}

/// Nothing where the cell has to be read as text, as in a file; else whether it fits.
std::optional<bool> set_plainly(Vector& values, std::size_t row, Kind kind,
                                const custom::Cell& cell) {
  if (const auto* number = std::get_if<std::int64_t>(&cell)) {
    switch (kind) {
      case Kind::Int16:
        return set_whole<std::int16_t>(values, row, *number);
      case Kind::Int32:
        return set_whole<std::int32_t>(values, row, *number);
      case Kind::Int64:
        return set_whole<std::int64_t>(values, row, *number);
      default:
        return std::nullopt;
    }
  }
  if (const auto* number = std::get_if<double>(&cell); number && kind == Kind::Float64) {
    values.set(row, *number);
    return true;
  } else if (number && kind == Kind::Float32) {
    values.set(row, static_cast<float>(*number));
    return std::isinf(static_cast<float>(*number)) == std::isinf(*number);
  }
  if (const auto* text = std::get_if<std::string>(&cell)) {
    const Handle<duckdb_error_data, duckdb_destroy_error_data> fault(
        duckdb_valid_utf8_check(text->data(), text->size()));
    if (fault.get() != nullptr || kind == Kind::Text) {
      values.set_bytes(row, fault.get() == nullptr ? std::string_view(*text) : "");
      return fault.get() == nullptr;
    }
  }
  return std::nullopt;
}

std::string spelt(const custom::Cell& cell) {
  return std::visit(
      []<typename T>(const T& value) -> std::string {
        if constexpr (std::is_same_v<T, custom::Null>) {
          return "";
        } else {
          return fmt::to_string(value);
        }
      },
      cell);
}

}  // namespace

Type cell_type(const Type& type) {
  if (type.is(Kind::Int16) || type.is(Kind::Int32) || type.is(Kind::Int64)) {
    return {Kind::Int64};
  }
  if (type.is(Kind::Float32) || type.is(Kind::Float64)) {
    return {Kind::Float64};
  }
  return {type.is(Kind::Boolean) ? Kind::Boolean : Kind::Text};
}

bool takes_cells(const Type& type) {
  return type.depth == 0 && type.kind != Kind::Json && type.kind != Kind::Blob &&
         type.kind != Kind::TimeTz && type.kind != Kind::Interval;
}

custom::Cell read_cell(const Vector& values, const Type& type, std::size_t row) {
  if (values.is_null(row)) {
    return custom::Null{};
  }
  switch (type.kind) {
    case Kind::Boolean:
      return values.get<bool>(row);
    case Kind::Int64:
      return values.get<std::int64_t>(row);
    case Kind::Float64:
      return values.get<double>(row);
    default:
      return std::string(values.bytes(row));
  }
}

std::optional<std::size_t> write_cells(std::span<const custom::Row> rows, std::size_t place,
                                       const Type& type, Vector values) {
  const auto set_each = [&] {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const custom::Cell& cell = rows[row][place];
      if (std::holds_alternative<custom::Null>(cell)) {
        values.set_null(row);
      } else if (const std::optional<bool> fits = set_plainly(values, row, type.kind, cell);
                 fits != true) {
        return std::pair(row, !fits.has_value());
      }
    }
    return std::pair(rows.size(), false);
  };
  const auto [stopped_at, needs_text] = set_each();
  if (!needs_text || type.is(Kind::Text)) {
    return stopped_at < rows.size() ? std::optional(stopped_at) : std::nullopt;
  }
  const Batch texts(Columns{{"text", {Kind::Text}}});
  Vector cells = texts.column(0);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::string text = spelt(rows[row][place]);
    if (files::bare(text).empty() && !std::holds_alternative<custom::Null>(rows[row][place])) {
      return row;
    }
    cells.set_bytes(row, text);
  }
  return files::convert(cells, rows.size(), type, {'.'}, true, values);
}

Error foreign_failure(const std::string& subject) {
  Error failure(subject + " threw something that is no std::exception");
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::exception& fault) {
    failure.message = subject + " failed: " + fault.what();
  } catch (...) {
    return failure;
  }
  failure.code = subject;  // It shows even where a mask has the message withheld.
  failure.quotes_values = true;
  return failure;
}

}  // namespace martsync
