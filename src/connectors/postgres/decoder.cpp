#include "connectors/postgres/decoder.h"

#include <span>

#include "data/decimal.h"
#include "data/scan.h"
#include "engine/row_name.h"

namespace martsync::postgres {
namespace {

using wire::Reader;

/// Null for a value that was stored; else what is wrong with it.
using Fault = const char*;
constexpr Fault irregular_array = "an array of another shape";

Fault decode_decimal(Reader value, const Type& type, Int128& result) {
  const auto digits = value.take<std::uint16_t>();
  const auto weight = value.take<std::int16_t>();
  const auto sign = value.take<std::uint16_t>();
  value.take<std::uint16_t>();  // The scale that it is shown with.
  if (sign != 0 && sign != wire::numeric_negative) {
    return "NaN or an infinity";
  }
  // Each digit is four decimal places; `place` is the power of ten that it counts in the result.
  result = 0;
  int place = 4 * weight + type.scale;
  for (int index = 0; index < digits; ++index, place -= 4) {
    const int digit = value.take<std::uint16_t>();
    if (digit >= wire::numeric_base) {
      Reader::malformed();
    }
    if (place >= 0 && place < type.precision && digit < power_of_ten(type.precision - place)) {
      result += digit * power_of_ten(place);
    } else if (place < 0 && place > -4 && digit % static_cast<int>(power_of_ten(-place)) == 0) {
      result += digit / static_cast<int>(power_of_ten(-place));
    } else {
      return "a number with more digits than its type";
    }
  }
  if (!value.rest().empty()) {
    Reader::malformed();
  }
  result = sign == 0 ? result : -result;
  return nullptr;
}

template <typename T>
Fault decode_instant(Reader value, T epoch, Vector& vector, std::size_t row) {
  T instant = value.take_last<T>();
  if (instant == -wire::infinity<T> - 1) {
    instant = -wire::infinity<T>;
  } else if (instant != wire::infinity<T>) {
    if (instant >= wire::infinity<T> - epoch) {
      return "a time after the year 294247";
    }
    instant += epoch;
  }
  vector.set(row, instant);
  return nullptr;
}

std::int64_t time_of_day(std::int64_t microseconds) {
  if (microseconds < 0 || microseconds > 86'400'000'000) {
    Reader::malformed();
  }
  return microseconds;
}

Fault decode_interval(Reader value, Vector& vector, std::size_t row) {
  duckdb_interval interval{};
  interval.micros = value.take<std::int64_t>();
  interval.days = value.take<std::int32_t>();
  interval.months = value.take_last<std::int32_t>();
  vector.set(row, interval);
  const auto extreme = [](auto part) {
    return part == wire::infinity<decltype(part)> || part == -wire::infinity<decltype(part)> - 1;
  };
  return extreme(interval.micros) && extreme(interval.days) && extreme(interval.months)
             ? "an infinite interval"
             : nullptr;
}

[[gnu::always_inline]] inline Fault decode_scalar(Reader value, const Type& type, std::size_t width,
                                                  Vector& vector, std::size_t row) {
  switch (type.kind) {
    case Kind::Boolean:
      vector.set(row, value.take_last<std::uint8_t>() != 0);
      break;
    case Kind::Int16:
      vector.set(row, value.take_last<std::int16_t>());
      break;
    case Kind::Int32:
    case Kind::Float32:
      vector.set(row, value.take_last<std::int32_t>());
      break;
    case Kind::Int64:
    case Kind::Float64:
      vector.set(row, value.take_last<std::int64_t>());
      break;
    case Kind::Time:
      vector.set(row, time_of_day(value.take_last<std::int64_t>()));
      break;
    case Kind::Text:
    case Kind::Json:
    case Kind::Blob:
      vector.set_bytes(row, value.rest());
      break;
    case Kind::Decimal: {
      Int128 number = 0;
      const Fault fault = decode_decimal(value, type, number);
      vector.set_decimal(row, width, number);
      return fault;
    }
    case Kind::Uuid: {
      const std::uint64_t upper = value.take<std::uint64_t>() ^ wire::uuid_flip;
      vector.set(row, duckdb_uhugeint{value.take_last<std::uint64_t>(), upper});
      break;
    }
    case Kind::Date:
      return decode_instant(value, wire::epoch_days, vector, row);
    case Kind::Timestamp:
    case Kind::TimestampTz:
      return decode_instant(value, wire::epoch_microseconds, vector, row);
    case Kind::TimeTz: {
      constexpr std::int32_t widest_offset = 16 * 3600 - 1;
      const std::int64_t microseconds = time_of_day(value.take<std::int64_t>());
      const auto seconds_west = value.take_last<std::int32_t>();
      if (seconds_west < -widest_offset || seconds_west > widest_offset) {
        Reader::malformed();
      }
      vector.set(row, duckdb_create_time_tz(microseconds, -seconds_west));
      break;
    }
    case Kind::Interval:
      return decode_interval(value, vector, row);
  }
  return nullptr;
}

/// Makes `row` a list of `lengths[0]` elements, which are lists in turn for each further length.
Fault decode_list(Reader& values, const Type& type, std::span<const std::size_t> lengths,
                  Vector& vector, std::size_t row) {
  const std::size_t start = vector.add_list(row, lengths.front());
  Vector elements = vector.elements();
  Fault fault = nullptr;
  for (std::size_t index = start; index < start + lengths.front(); ++index) {
    Fault found = nullptr;
    if (lengths.size() > 1) {
      found = decode_list(values, type, lengths.subspan(1), elements, index);
    } else if (const auto length = values.take<std::int32_t>(); length < 0) {
      elements.set_null(index);
    } else {
      found = decode_scalar(Reader(values.take(static_cast<std::size_t>(length))), type,
                            type.width(), elements, index);
    }
    fault = fault != nullptr ? fault : found;
  }
  return fault;
}

Fault decode_array(Reader value, const Type& type, Vector& vector, std::size_t row) {
  const auto dimensions = value.take<std::int32_t>();
  value.take<std::int64_t>();  // Whether it has NULLs, and the type of its elements.
  if (dimensions == 0) {
    vector.add_list(row, 0);
    return nullptr;
  }
  if (dimensions != type.depth) {
    return irregular_array;
  }
  std::vector<std::size_t> lengths;
  std::size_t elements = 1;
  for (int dimension = 0; dimension < dimensions; ++dimension) {
    elements *= lengths.emplace_back(value.take<std::uint32_t>());
    if (elements == 0 || elements > value.rest().size() / sizeof(std::int32_t)) {
      Reader::malformed();
    }
    if (value.take<std::int32_t>() != 1) {
      return irregular_array;
    }
  }
  return decode_list(value, type, lengths, vector, row);
}

}  // namespace

Decoder::Decoder(const Columns& columns, Batch& batch) : columns_(columns), batch_(batch) {
  fields_.reserve(columns.size());
  for (const Column& column : columns) {
    fields_.push_back({column.carried(), column.carried().width(), batch.column(fields_.size())});
  }
}

void Decoder::decode(std::string_view message, std::size_t row) {
  Reader reader(message);
  if (reader.take<std::uint16_t>() != fields_.size()) {
    Reader::malformed();
  }
  // The rest of a row with a fault is still decoded, for its key.
  Fault fault = nullptr;
  std::size_t faulty = 0;
  for (Field& field : fields_) {
    const auto length = reader.take<std::int32_t>();
    if (length < 0) {
      field.vector.set_null(row);
      continue;
    }
    const Reader value(reader.take(static_cast<std::size_t>(length)));
    const Fault found = field.type.depth == 0
                            ? decode_scalar(value, field.type, field.width, field.vector, row)
                            : decode_array(value, field.type, field.vector, row);
    if (found != nullptr) [[unlikely]] {
      field.vector.set_null(row);
      fault = found;
      faulty = static_cast<std::size_t>(&field - fields_.data());
    }
  }
  if (fault == irregular_array) {
    throw NeedsWiderTypes({{columns_[faulty].name, Type{Kind::Text}}});
  }
  if (fault != nullptr) {
    throw engine::unfit_value(columns_, batch_, row, faulty, fault);
  }
}

void Decoder::decode_column(std::size_t column, std::size_t rows, std::string_view& values,
                            std::string_view present) {
  Field& field = fields_.at(column);
  const std::size_t width = columns_[column].type.width();
  Reader reader(values);
  for (std::size_t row = 0; row < rows; ++row) {
    if (!present.empty() && present[row] == 'n') {
      field.vector.set_null(row);
    } else if (const Fault fault = decode_scalar(Reader(reader.take(width)), field.type,
                                                 field.width, field.vector, row)) {
      throw engine::unfit_value(columns_, batch_, row, column, fault);
    }
  }
  values = reader.rest();
}

}  // namespace martsync::postgres
