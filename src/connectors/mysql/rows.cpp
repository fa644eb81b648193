#include "connectors/mysql/rows.h"

#include <algorithm>
#include <bit>
#include <chrono>

#include "connectors/mysql/statement.h"
#include "data/decimal.h"
#include "engine/row_name.h"

namespace martsync::mysql {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are read as they are sent");

using Form = Cell::Form;
constexpr std::int64_t microseconds_in_a_day = 86'400'000'000;

/// The protocol leaves out the trailing parts of a time that are zero.
template <typename T>
T number_at(std::string_view bytes, std::size_t offset = 0) {
  T value{};
  if (offset + sizeof value <= bytes.size()) {
    std::memcpy(&value, bytes.data() + offset, sizeof value);
  }
  return value;
}

template <typename T>
Int128 integer_of(const Cell& cell) {
  return cell.form == Form::Signed ? Int128{number_at<T>(cell.bytes)}
                                   : Int128{number_at<std::make_unsigned_t<T>>(cell.bytes)};
}

Int128 integer_of(const Cell& cell) {
  switch (cell.width) {
    case 1:
      return integer_of<std::int8_t>(cell);
    case 2:
      return integer_of<std::int16_t>(cell);
    case 4:
      return integer_of<std::int32_t>(cell);
    default:
      return integer_of<std::int64_t>(cell);
  }
}

/// The digits of `text` at the scale of `type`; nothing where they do not fit it.
std::optional<Int128> decimal_of(std::string_view text, const Type& type) {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  const std::size_t point = std::min(text.find('.'), text.size());
  const Int128 limit = power_of_ten(type.precision - 1);
  Int128 digits = 0;
  std::size_t at = 0;
  for (; at <= point + static_cast<std::size_t>(type.scale); ++at) {
    const char c = at < text.size() ? text[at] : '0';
    if (at == point) {
      continue;
    }
    if (c < '0' || c > '9' || digits >= limit) {
      return std::nullopt;
    }
    digits = digits * 10 + (c - '0');
  }
  if (text.find_first_not_of('0', at) != std::string_view::npos) {
    return std::nullopt;
  }
  return negative ? -digits : digits;
}

template <typename T>
bool store_integer(const Cell& cell, Vector& vector, std::size_t row) {
  const Int128 value = integer_of(cell);
  vector.set(row, static_cast<T>(value));
  return cell.form <= Form::Unsigned && value == static_cast<T>(value);
}

bool store_decimal(const Cell& cell, const Type& type, Vector& vector, std::size_t row) {
  std::optional<Int128> digits;
  if (cell.form == Form::Bytes) {
    digits = decimal_of(cell.bytes, type);
  } else if (cell.form <= Form::Unsigned) {
    const Int128 whole = integer_of(cell);
    const Int128 limit = power_of_ten(type.precision - type.scale);
    if (whole < limit && whole > -limit) {
      digits = whole * power_of_ten(type.scale);
    }
  }
  vector.set_decimal(row, type.width(), digits.value_or(0));
  return digits.has_value();
}

/// Hours, minutes and seconds in a byte each, then microseconds.
std::int64_t clock_at(std::string_view bytes, std::size_t offset) {
  const auto part = [&](std::size_t index) -> std::int64_t {
    return number_at<std::uint8_t>(bytes, offset + index);
  };
  return ((part(0) * 60 + part(1)) * 60 + part(2)) * 1'000'000 +
         number_at<std::uint32_t>(bytes, offset + 3);
}

bool store_date(const Cell& cell, Kind kind, Vector& vector, std::size_t row) {
  const auto date = std::chrono::year(number_at<std::uint16_t>(cell.bytes)) /
                    number_at<std::uint8_t>(cell.bytes, 2) / number_at<std::uint8_t>(cell.bytes, 3);
  if (cell.form != Form::Date || !date.ok() || date.year() == std::chrono::year(0)) {
    return false;
  }
  const std::int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
  if (kind == Kind::Date) {
    vector.set(row, static_cast<std::int32_t>(days));
  } else {
    vector.set(row, days * microseconds_in_a_day + clock_at(cell.bytes, 4));
  }
  return true;
}

bool store_time(const Cell& cell, Vector& vector, std::size_t row) {
  const std::int64_t length =
      number_at<std::uint32_t>(cell.bytes, 1) * microseconds_in_a_day + clock_at(cell.bytes, 5);
  vector.set(row, duckdb_interval{0, 0, number_at<char>(cell.bytes) == 0 ? length : -length});
  return cell.form == Form::Time;
}

/// Both 0-9 and a-f end in their value, the letters less 9.
unsigned hex_digit(char c) { return (c & 15U) + 9 * (c >> 6 & 1U); }

bool store_hex(std::string_view text, Vector& vector, std::size_t row) {
  std::uint64_t bits = 0;
  for (const char c : text) {
    bits = bits << 4 | hex_digit(c);
  }
  vector.set(row, bits);
  return text.size() == 2 * sizeof bits;
}

bool store_uuid(std::string_view text, Vector& vector, std::size_t row) {
  UInt128 bits = 0;
  for (const char c : text) {
    bits = c == '-' ? bits : bits << 4 | hex_digit(c);
  }
  vector.set(row, bits ^ UInt128{1} << 127);  // DuckDB flips a bit, so as to sort them as signed.
  return text.size() == 36;
}

bool is_utf8(std::string_view text) {
  std::uint64_t seen = 0;
  std::size_t at = 0;
  for (; at + sizeof seen <= text.size(); at += sizeof seen) {
    seen |= number_at<std::uint64_t>(text, at);
  }
  for (; at < text.size(); ++at) {
    seen |= static_cast<unsigned char>(text[at]);
  }
  return (seen & 0x8080808080808080) == 0 || Handle<duckdb_error_data, duckdb_destroy_error_data>(
                                                 duckdb_valid_utf8_check(text.data(), text.size()))
                                                     .get() == nullptr;
}

}  // namespace

bool store(const Cell& cell, const Field& field, Vector& vector, std::size_t row) {
  const Type& type = field.column.type;
  switch (type.kind) {
    case Kind::Boolean:
      return store_integer<bool>(cell, vector, row);
    case Kind::Int16:
      return store_integer<std::int16_t>(cell, vector, row);
    case Kind::Int32:
      return store_integer<std::int32_t>(cell, vector, row);
    case Kind::Int64:
      return field.in_hex ? store_hex(cell.bytes, vector, row)
                          : store_integer<std::int64_t>(cell, vector, row);
    case Kind::Float32:
      vector.set(row, number_at<float>(cell.bytes));
      return cell.form == Form::Float && cell.width == sizeof(float);
    case Kind::Float64:
      vector.set(row, number_at<double>(cell.bytes));
      return cell.form == Form::Float && cell.width == sizeof(double);
    case Kind::Decimal:
      return store_decimal(cell, type, vector, row);
    case Kind::Date:
    case Kind::Timestamp:
    case Kind::TimestampTz:
      return store_date(cell, type.kind, vector, row);
    case Kind::Interval:
      return store_time(cell, vector, row);
    case Kind::Uuid:
      return store_uuid(cell.bytes, vector, row);
    default:
      if (cell.form != Form::Bytes || (type.kind != Kind::Blob && !is_utf8(cell.bytes))) {
        return false;
      }
      vector.set_bytes(row, cell.bytes);
      return true;
  }
}

namespace {

class MysqlRows final : public Rows {
 public:
  MysqlRows(Lease<Connection> connection, const std::string& select, std::vector<Field> fields)
      : connection_(std::move(connection)),
        statement_(*connection_, select),
        fields_(std::move(fields)) {
    statement_.execute();
  }

  bool next(Batch& batch) override {
    std::vector<Vector> vectors = batch.columns();
    const std::vector<Cell>& cells = statement_.cells();
    std::size_t rows = 0;
    for (std::size_t bytes = 0;
         rows < Batch::capacity && bytes < Batch::full_at_bytes && statement_.fetch(); ++rows) {
      std::optional<std::size_t> unfit;
      for (std::size_t index = 0; index < vectors.size(); ++index) {
        const Cell& cell = cells[index];
        bytes += cell.bytes.size();
        if (cell.is_null()) {
          vectors[index].set_null(rows);
        } else if (!store(cell, fields_[index], vectors[index], rows)) {
          vectors[index].set_null(rows);
          unfit = index;
        }
      }
      if (unfit) {
        refuse(batch, rows, *unfit);
      }
    }
    batch.set_size(rows);
    return rows > 0;
  }

 private:
  [[noreturn]] void refuse(const Batch& batch, std::size_t row, std::size_t index) const {
    const Column& column = fields_[index].column;
    if (fields_[index].widens) {
      throw NeedsWiderTypes({{column.name, {Kind::Text}}});
    }
    Columns columns;
    for (const Field& field : fields_) {
      columns.push_back(field.column);
    }
    const auto unfit = [&](const std::string& what, const char* other_way) {
      Error error = engine::unfit_value(columns, batch, row, index, what);
      error.hint += other_way;
      return error;
    };
    if (column.type.is_temporal()) {
      throw unfit("a zero date, or another that no calendar has",
                  " Or add zero_dates=null or zero_dates=text to the source's URL.");
    }
    if (column.type.is(Kind::Boolean)) {
      throw unfit("a boolean that is not 0 or 1", " Or take tinyint1 out of the source's URL.");
    }
    throw unfit(column.type.width() == 0 ? "text that cannot be read as UTF-8"
                                         : "a value outside its declared type",
                "");
  }

  Lease<Connection> connection_;
  Statement statement_;
  std::vector<Field> fields_;
};

}  // namespace

std::unique_ptr<Rows> read_rows(Lease<Connection> connection, const std::string& select,
                                std::vector<Field> fields) {
  return std::make_unique<MysqlRows>(std::move(connection), select, std::move(fields));
}

}  // namespace martsync::mysql
