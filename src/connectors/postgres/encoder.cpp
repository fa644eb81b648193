#include "connectors/postgres/encoder.h"

#include <algorithm>
#include <array>

#include "connectors/postgres/wire.h"
#include "data/decimal.h"
#include "data/scan.h"
#include "engine/row_name.h"

namespace martsync::postgres {
namespace {

using wire::put;

template <typename... Parts>
void put_field(std::string& bytes, Parts... parts) {
  put(bytes, static_cast<std::int32_t>((sizeof(Parts) + ...)));
  (put(bytes, parts), ...);
}

void put_decimal(std::string& bytes, Int128 value, int scale) {
  // Digits of four decimal places, the lowest first. The server drops the zeros at either end.
  std::array<std::uint16_t, 12> digits{};
  std::size_t count = 0;
  Int128 rest = value < 0 ? -value : value;
  if (const int odd = scale % 4; odd > 0) {
    digits.at(count++) =
        static_cast<std::uint16_t>(rest % power_of_ten(odd) * power_of_ten(4 - odd));
    rest /= power_of_ten(odd);
  }
  for (; rest > 0; rest /= wire::numeric_base) {
    digits.at(count++) = static_cast<std::uint16_t>(rest % wire::numeric_base);
  }
  put(bytes, static_cast<std::int32_t>(8 + 2 * count));
  put(bytes, static_cast<std::int16_t>(count));
  put(bytes, static_cast<std::int16_t>(static_cast<int>(count) - 1 - (scale + 3) / 4));
  put(bytes, value < 0 ? wire::numeric_negative : std::uint16_t{0});
  put(bytes, static_cast<std::int16_t>(scale));
  while (count > 0) {
    put(bytes, digits.at(--count));
  }
}

template <typename T>
void put_instant(std::string& bytes, T instant, T epoch) {
  if (instant == -wire::infinity<T>) {
    --instant;
  } else if (instant != wire::infinity<T>) {
    // What would wrap around stays at the lowest finite value, which the server refuses.
    instant = std::max(instant, epoch - wire::infinity<T>) - epoch;
  }
  put_field(bytes, instant);
}

/// False for a value that PostgreSQL cannot hold.
bool put_value(std::string& bytes, const Type& type, const Vector& vector, std::size_t row) {
  switch (type.kind) {
    case Kind::Boolean:
      put_field(bytes, vector.get<std::uint8_t>(row));
      break;
    case Kind::Int16:
      put_field(bytes, vector.get<std::int16_t>(row));
      break;
    case Kind::Int32:
    case Kind::Float32:
      put_field(bytes, vector.get<std::int32_t>(row));
      break;
    case Kind::Int64:
    case Kind::Float64:
    case Kind::Time:
      put_field(bytes, vector.get<std::int64_t>(row));
      break;
    case Kind::Text:
    case Kind::Json:
    case Kind::Blob: {
      const std::string_view value = vector.bytes(row);
      put(bytes, static_cast<std::int32_t>(value.size()));
      bytes += value;
      return type.kind == Kind::Blob || !value.contains('\0');
    }
    case Kind::Decimal:
      put_decimal(bytes, vector.decimal(row, type.width()), type.scale);
      break;
    case Kind::Uuid: {
      const auto halves = vector.get<duckdb_uhugeint>(row);
      put_field(bytes, halves.upper ^ wire::uuid_flip, halves.lower);
      break;
    }
    case Kind::Date:
      put_instant(bytes, vector.get<std::int32_t>(row), wire::epoch_days);
      break;
    case Kind::Timestamp:
    case Kind::TimestampTz:
      put_instant(bytes, vector.get<std::int64_t>(row), wire::epoch_microseconds);
      break;
    case Kind::TimeTz: {
      const duckdb_time_tz_struct parts = duckdb_from_time_tz(vector.get<duckdb_time_tz>(row));
      put_field(bytes, duckdb_to_time(parts.time).micros, -parts.offset);
      break;
    }
    case Kind::Interval: {
      const auto interval = vector.get<duckdb_interval>(row);
      put_field(bytes, interval.micros, interval.days, interval.months);
      break;
    }
  }
  return true;
}

/// The elements of one list, as PostgreSQL's arrays have them: in a box, whose sides are `lengths`.
struct Array {
  /// False if the list has a NULL or an empty list inside it, or lists of unlike lengths.
  bool add(const Type& type, const Vector& vector, std::size_t row, std::size_t level) {
    const auto list = vector.get<duckdb_list_entry>(row);
    if (level == lengths.size()) {
      lengths.push_back(list.length);
    }
    if (lengths[level] != list.length || (level > 0 && list.length == 0)) {
      return false;
    }
    const Vector elements = vector.elements();
    for (std::size_t index = list.offset; index < list.offset + list.length; ++index) {
      if (type.depth > 1) {
        if (elements.is_null(index) || !add(type.element(), elements, index, level + 1)) {
          return false;
        }
      } else if (elements.is_null(index)) {
        put(values, std::int32_t{-1});
        has_nulls = true;
      } else {
        fits &= put_value(values, type, elements, index);
      }
    }
    return true;
  }

  std::vector<std::size_t> lengths;
  std::string values;
  bool has_nulls = false;
  bool fits = true;
};

/// False for an element that PostgreSQL cannot hold.
bool put_list(std::string& bytes, const Column& column, const Vector& vector, std::size_t row) {
  // The OIDs of the built-in types, in the order of Kind.
  constexpr std::array<std::int32_t, 17> oids{16, 21,   23,   20,   700,  701,  1700, 25,  114,
                                              17, 2950, 1082, 1083, 1266, 1114, 1184, 1186};
  constexpr int most_dimensions = 6;
  Array array;
  if (column.type.depth > most_dimensions || !array.add(column.type, vector, row, 0)) {
    throw NeedsWiderTypes({{column.name, Type{Kind::Text}}});
  }
  const std::size_t dimensions = array.values.empty() ? 0 : array.lengths.size();
  put(bytes, static_cast<std::int32_t>(12 + 8 * dimensions + array.values.size()));
  put(bytes, static_cast<std::int32_t>(dimensions));
  put(bytes, std::int32_t{array.has_nulls ? 1 : 0});
  put(bytes, oids.at(static_cast<std::size_t>(column.type.kind)));
  for (std::size_t dimension = 0; dimension < dimensions; ++dimension) {
    put(bytes, static_cast<std::int32_t>(array.lengths[dimension]));
    put(bytes, std::int32_t{1});  // Its first index.
  }
  bytes += array.values;
  return array.fits;
}

}  // namespace

void encode(const Columns& columns, const Batch& batch, std::string& bytes) {
  const std::vector<Vector> vectors = batch.columns();
  std::vector<Type> types;
  types.reserve(columns.size());
  for (const Column& column : columns) {
    types.push_back(column.carried());
  }
  for (std::size_t row = 0, rows = batch.size(); row < rows; ++row) {
    put(bytes, static_cast<std::int16_t>(columns.size()));
    for (std::size_t index = 0; index < vectors.size(); ++index) {
      if (vectors[index].is_null(row)) {
        put(bytes, std::int32_t{-1});
      } else if (!(types[index].depth > 0 ? put_list(bytes, columns[index], vectors[index], row)
                                          : put_value(bytes, types[index], vectors[index], row))) {
        throw engine::unfit_value(columns, batch, row, index, "text with a NUL character");
      }
    }
  }
}

}  // namespace martsync::postgres
