#include "connectors/mysql/binlog_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "connectors/mysql/rows.h"

namespace martsync::mysql {
namespace {

/// Whether a column that is declared as `name` is logged as `type`.
bool is_logged_as(const std::string& name, LoggedType type) {
  static const std::map<std::string, LoggedType> plain{{"tinyint", LoggedType::Tiny},
                                                       {"smallint", LoggedType::Short},
                                                       {"mediumint", LoggedType::Medium},
                                                       {"int", LoggedType::Long},
                                                       {"bigint", LoggedType::LongLong},
                                                       {"float", LoggedType::Float},
                                                       {"double", LoggedType::Double},
                                                       {"decimal", LoggedType::Decimal},
                                                       {"bit", LoggedType::Bit},
                                                       {"year", LoggedType::Year},
                                                       {"date", LoggedType::Date},
                                                       {"time", LoggedType::Time},
                                                       {"datetime", LoggedType::Datetime},
                                                       {"enum", LoggedType::Enum},
                                                       {"timestamp", LoggedType::Timestamp},
                                                       {"set", LoggedType::Set}};
  const auto found = plain.find(name);
  return found != plain.end()
             ? found->second == type
             : std::ranges::none_of(plain, [&](const auto& each) { return each.second == type; });
}

/// From `enum('a','b')`.
std::vector<std::string> labels_in(const std::string& type) {
  std::vector<std::string> labels;
  for (std::size_t at = type.find('\''); at < type.size(); at = type.find('\'', at + 1)) {
    const std::size_t end = std::min(type.find('\'', at + 1), type.size());
    if (type[at - 1] == '\'') {
      labels.back() += '\'';
    } else {
      labels.emplace_back();
    }
    labels.back() += type.substr(at + 1, end - at - 1);
    at = end;
  }
  return labels;
}

/// The servers' latin1 is Windows-1252, with the five bytes that it lacks standing for themselves.
void append_latin1(std::string_view bytes, std::string& text) {
  constexpr std::u16string_view from_128 = u"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";
  static_assert(from_128.size() == 32);
  for (const char c : bytes) {
    const unsigned byte = static_cast<unsigned char>(c);
    const unsigned code = byte - 128 < from_128.size() ? from_128[byte - 128] : byte;
    if (code >= 0x800) {
      text += static_cast<char>(0xe0 | code >> 12);
      text += static_cast<char>(0x80 | (code >> 6 & 0x3f));
    } else if (code >= 0x80) {
      text += static_cast<char>(0xc0 | code >> 6);
    }
    text += static_cast<char>(code < 0x80 ? code : 0x80 | (code & 0x3f));
  }
}

/// Its first bit is set unless it is negative, and then all bits are flipped.
void print_decimal(std::string_view bytes, const LoggedColumn& column, std::string& text) {
  constexpr int group = 9;
  const bool negative = (bytes.at(0) & 0x80) == 0;
  LogBytes groups(bytes);
  const auto print = [&](int digits) {
    const std::size_t width = decimal_bytes(digits);
    if (width == 0) {
      return;
    }
    const std::uint64_t sign = groups.rest().size() == bytes.size() ? 0x80U << 8 * (width - 1) : 0;
    const fmt::format_int number(groups.big(width) ^ sign ^
                                 (negative ? (std::uint64_t{1} << 8 * width) - 1 : 0));
    text.append(static_cast<std::size_t>(std::max(digits - static_cast<int>(number.size()), 0)),
                '0');
    text.append(number.data(), number.size());
  };
  text = "0";
  const int whole = column.precision - column.scale;
  for (int count = 0; count <= whole / group; ++count) {
    print(count == 0 ? whole % group : group);
  }
  text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
  text.append(column.scale > 0 ? 1 : 0, '.');
  for (int left = column.scale; left > 0; left -= group) {
    print(std::min(left, group));
  }
  text.insert(0, negative ? 1 : 0, '-');
}

/// Each byte of a fraction holds two more digits.
std::int64_t microseconds_of(std::uint64_t fraction, std::size_t bytes) {
  constexpr std::array<std::int64_t, 4> unit{0, 10'000, 100, 1};
  return static_cast<std::int64_t>(fraction) * unit.at(bytes);
}

/// With its offset taken off it is a signed number, whose size has the clock and then the fraction.
duckdb_interval interval_of(std::string_view bytes) {
  const std::size_t fraction_bytes = bytes.size() - 3;
  const std::int64_t number = static_cast<std::int64_t>(LogBytes(bytes).big(bytes.size())) -
                              (std::int64_t{1} << (8 * bytes.size() - 1));
  const std::int64_t size = std::abs(number);
  const std::int64_t clock = size >> 8 * fraction_bytes;
  const std::int64_t length =
      (((clock >> 12) * 60 + (clock >> 6 & 63)) * 60 + (clock & 63)) * 1'000'000 +
      microseconds_of(static_cast<std::uint64_t>(size - (clock << 8 * fraction_bytes)),
                      fraction_bytes);
  return {0, 0, number < 0 ? -length : length};
}

/// As the binary protocol has it.
struct __attribute__((packed)) WireDate {
  std::uint16_t year;
  std::uint8_t month, day, hour, minute, second;
  std::uint32_t microseconds;
};

WireDate date_of(std::string_view bytes, bool has_clock) {
  LogBytes fields(bytes);
  const std::uint64_t bits = has_clock ? fields.big(5) : fields.little(3);
  const auto part = [&](int shift, unsigned mask) {
    return static_cast<std::uint8_t>(bits >> shift & mask);
  };
  if (!has_clock) {
    return {static_cast<std::uint16_t>(bits >> 9), part(5, 15), part(0, 31), 0, 0, 0, 0};
  }
  const std::uint64_t months = bits >> 22 & 0x1ffff;
  const std::size_t rest = fields.rest().size();
  return {static_cast<std::uint16_t>(months / 13),
          static_cast<std::uint8_t>(months % 13),
          part(17, 31),
          part(12, 31),
          part(6, 63),
          part(0, 63),
          static_cast<std::uint32_t>(microseconds_of(fields.big(rest), rest))};
}

template <typename Value>
Cell cell_of(Cell::Form form, const Value& value) {
  return {form, sizeof value, {reinterpret_cast<const char*>(&value), sizeof value}};
}

}  // namespace

ValueDecoder::ValueDecoder(Field field, const Column& wanted,
                           const Definition::Attribute& attribute, const LoggedColumn& logged)
    : field_(std::move(field)),
      logged_(logged),
      is_possible_(wanted.type == field_.column.type && !attribute.is_virtual),
      is_unsigned_(attribute.type.contains(" unsigned")) {
  const std::string name = attribute.type.substr(0, attribute.type.find_first_of("( "));
  if (!is_logged_as(name, logged.type)) {
    throw Error("the binary log has another type for the column " + attribute.name);
  }
  const std::string& collation = attribute.collation;
  const Type& type = field_.column.type;
  if (logged.type == LoggedType::Enum || logged.type == LoggedType::Set) {
    // The catalog has ? for a character of four bytes, and escapes some others.
    is_possible_ &= type.is(Kind::Text) && attribute.type.find_first_of("?\\") == std::string::npos;
    labels_ = labels_in(attribute.type);
  } else if (type.is(Kind::Uuid)) {
    text_ = Text::Uuid;
  } else if (type.is(Kind::Blob)) {
    text_ = logged.type == LoggedType::Char ? Text::Padded : Text::AsItIs;
  } else if (collation.starts_with("latin1_")) {
    text_ = Text::Latin1;
  } else if (logged.length_bytes > 0) {
    is_possible_ &= collation.starts_with("utf8") || collation.starts_with("ascii_");
  }
}

bool ValueDecoder::decode(std::string_view bytes, Vector& vector, std::size_t row) {
  if (!is_possible_) {
    return false;
  }
  const auto put = [&](const Cell& cell) { return store(cell, field_, vector, row); };
  LogBytes fields(bytes);
  switch (logged_.type) {
    case LoggedType::Tiny:
    case LoggedType::Short:
    case LoggedType::Long:
    case LoggedType::LongLong:
      return put({is_unsigned_ ? Cell::Form::Unsigned : Cell::Form::Signed, bytes.size(), bytes});
    case LoggedType::Medium: {
      const auto number = static_cast<std::int64_t>(fields.little(3));
      return put(cell_of(Cell::Form::Signed, is_unsigned_ ? number : number << 40 >> 40));
    }
    case LoggedType::Year: {
      const std::uint64_t year = fields.little(1);
      return put(cell_of(Cell::Form::Unsigned, year == 0 ? 0 : year + 1900));
    }
    case LoggedType::Bit:
      return put(cell_of(Cell::Form::Unsigned, fields.big(bytes.size())));
    case LoggedType::Float:
    case LoggedType::Double:
      return put({Cell::Form::Float, bytes.size(), bytes});
    case LoggedType::Decimal:
      print_decimal(bytes, logged_, buffer_);
      return put({Cell::Form::Bytes, 0, buffer_});
    case LoggedType::Date:
    case LoggedType::Datetime:
      return put(cell_of(Cell::Form::Date, date_of(bytes, logged_.type == LoggedType::Datetime)));
    case LoggedType::Timestamp: {
      const auto seconds = static_cast<std::int64_t>(fields.big(4));
      const std::size_t rest = fields.rest().size();
      vector.set(row, seconds * 1'000'000 + microseconds_of(fields.big(rest), rest));
      return seconds > 0;  // Or it is the zero date.
    }
    case LoggedType::Time:
      vector.set(row, interval_of(bytes));
      return true;
    case LoggedType::Enum:
    case LoggedType::Set:
      return decode_labels(fields.little(bytes.size()), vector, row);
    case LoggedType::Char:
    case LoggedType::Varchar:
    case LoggedType::Blob:
    case LoggedType::Geometry:
    case LoggedType::Vector:
      return decode_text(bytes, vector, row);
    default:
      return false;
  }
}

bool ValueDecoder::decode_text(std::string_view bytes, Vector& vector, std::size_t row) {
  if (text_ == Text::Latin1) {
    buffer_.clear();
    append_latin1(bytes, buffer_);
  } else if (text_ != Text::AsItIs) {
    buffer_ = bytes;  // The log leaves out the zeros at the end.
    buffer_.resize(logged_.width, '\0');
  }
  if (text_ == Text::Uuid) {
    buffer_ = to_hex(buffer_) + "----";  // Where its dashes stand makes no difference.
  }
  return store({Cell::Form::Bytes, 0, text_ == Text::AsItIs ? bytes : buffer_}, field_, vector,
               row);
}

bool ValueDecoder::decode_labels(std::uint64_t number, Vector& vector, std::size_t row) {
  buffer_.clear();
  if (logged_.type == LoggedType::Enum) {
    if (number > labels_.size()) {
      return false;
    }
    buffer_ = number == 0 ? "" : labels_[number - 1];
  } else {
    for (std::size_t index = 0; number != 0; ++index, number >>= 1) {
      if ((number & 1) == 0) {
        continue;
      }
      if (index >= labels_.size() || labels_[index].empty()) {
        return false;
      }
      buffer_.append(buffer_.empty() ? 0 : 1, ',').append(labels_[index]);
    }
  }
  return store({Cell::Form::Bytes, 0, buffer_}, field_, vector, row);
}

}  // namespace martsync::mysql
