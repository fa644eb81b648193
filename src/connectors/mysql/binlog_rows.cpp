#include "connectors/mysql/binlog_rows.h"

#include <fmt/format.h>

#include <algorithm>

namespace martsync::mysql {
namespace {

constexpr std::size_t longest_with_one_byte = 255;

/// The decoders rely on what a table map says of sizes.
void require_in_map(bool is_sound) {
  if (!is_sound) {
    throw Error("a table map of the binary log gives a column a size that its type cannot have");
  }
}

/// The next byte of a column's details.
std::size_t detail(LogBytes& details, std::size_t least, std::size_t most) {
  const std::size_t number = details.little(1);
  require_in_map(least <= number && number <= most);
  return number;
}

std::size_t fraction_width(LogBytes& details) { return (detail(details, 0, 6) + 1) / 2; }

/// CHAR, ENUM and SET share a number. The first byte has the real one, and two bits of the length.
LoggedColumn fixed_text(LogBytes& details) {
  constexpr std::uint64_t borrowed = 0x30;
  const std::uint64_t first = details.little(1);
  LoggedColumn column{static_cast<LoggedType>(first | borrowed),
                      details.little(1) | (~first & borrowed) << 4};
  if (column.type == LoggedType::Char) {
    column.length_bytes = column.width > longest_with_one_byte ? 2 : 1;
  } else {
    require_in_map((column.type == LoggedType::Enum || column.type == LoggedType::Set) &&
                   column.width <= 8);
  }
  return column;
}

LoggedColumn logged_column(LoggedType type, LogBytes& details) {
  switch (type) {
    case LoggedType::Tiny:
    case LoggedType::Year:
      return {type, 1};
    case LoggedType::Short:
      return {type, 2};
    case LoggedType::Medium:
    case LoggedType::Date:
      return {type, 3};
    case LoggedType::Long:
      return {type, 4};
    case LoggedType::LongLong:
      return {type, 8};
    case LoggedType::Float:
    case LoggedType::Double:
      return {type, detail(details, 4, 8)};
    case LoggedType::Time:
      return {type, 3 + fraction_width(details)};
    case LoggedType::Timestamp:
      return {type, 4 + fraction_width(details)};
    case LoggedType::Datetime:
      return {type, 5 + fraction_width(details)};
    case LoggedType::Bit: {
      const std::size_t odd_byte = details.little(1) > 0 ? 1 : 0;
      return {type, detail(details, 0, 8 - odd_byte) + odd_byte};
    }
    case LoggedType::Decimal: {
      const auto precision = static_cast<int>(detail(details, 1, UINT8_MAX));
      const auto scale = static_cast<int>(detail(details, 0, static_cast<std::size_t>(precision)));
      return {type, decimal_bytes(precision - scale) + decimal_bytes(scale), 0, precision, scale};
    }
    case LoggedType::Varchar:
    case LoggedType::CompressedVarchar:
      return {type, 0, details.little(2) > longest_with_one_byte ? 2U : 1U};
    case LoggedType::Blob:
    case LoggedType::CompressedBlob:
    case LoggedType::Geometry:
    case LoggedType::Json:
    case LoggedType::Vector:
      return {type, 0, detail(details, 1, 4)};
    case LoggedType::Char:
      return fixed_text(details);
    default:
      throw Error(fmt::format("the binary log has a column of the unknown type {}",
                              static_cast<int>(type)));
  }
}

/// How far `type` is into the insert, update and delete that begin with `insert`.
unsigned steps_from(EventType insert, EventType type) {
  return static_cast<unsigned>(type) - static_cast<unsigned>(insert);
}

std::optional<RowEvent::Verb> verb_of(EventType type) {
  for (const EventType insert : {EventType::InsertV1, EventType::Insert,
                                 EventType::CompressedInsertV1, EventType::CompressedInsert}) {
    if (steps_from(insert, type) < 3) {
      return static_cast<RowEvent::Verb>(steps_from(insert, type));
    }
  }
  return type == EventType::PartialUpdate ? std::optional(RowEvent::Verb::Update) : std::nullopt;
}

}  // namespace

std::size_t decimal_bytes(int digits) {
  // Nine digits take four bytes.
  return static_cast<std::size_t>(std::max(digits / 9 * 4 + (digits % 9 + 1) / 2, 0));
}

std::vector<LoggedColumn> logged_columns(std::string_view description) {
  LogBytes fields(description);
  const std::string_view types = fields.take(fields.packed());
  LogBytes details(fields.take(fields.packed()));
  std::vector<LoggedColumn> columns;
  for (const char type : types) {
    columns.push_back(logged_column(static_cast<LoggedType>(type), details));
  }
  return columns;
}

bool RowEvent::is_one(EventType type) { return verb_of(type).has_value(); }

RowEvent::RowEvent(const LogEvent& event, const std::vector<LoggedColumn>& columns)
    : verb(verb_of(event.type).value()),
      before(columns.size()),
      after(columns.size()),
      columns_(columns),
      is_partial_(event.type == EventType::PartialUpdate),
      rows_(event.body) {
  rows_.take(8);  // Its table and its flags.
  if (steps_from(EventType::InsertV1, event.type) >= 3 &&
      steps_from(EventType::CompressedInsertV1, event.type) >= 3) {
    rows_.take(rows_.little(2) - 2);
  }
  if (rows_.packed() != columns.size()) {
    throw Error("a row event of the binary log does not match its table map");
  }
  in_before_ = in_after_ = rows_.bits(columns.size());
  if (verb == Verb::Update) {
    in_after_ = rows_.bits(columns.size());
  }
  if (event.type >= EventType::CompressedInsertV1) {
    inflated_ = inflated(rows_.rest());
    rows_ = LogBytes(inflated_);
  }
}

bool RowEvent::next() {
  if (rows_.empty()) {
    return false;
  }
  const std::size_t left = rows_.rest().size();
  if (verb != Verb::Insert) {
    read(in_before_, before);
  }
  // These bits say which documents come as edits. No document is taken from the log anyway.
  if (is_partial_ && (rows_.packed() & 1) != 0) {
    rows_.bits(static_cast<std::size_t>(
        std::ranges::count(columns_, LoggedType::Json, &LoggedColumn::type)));
  }
  if (verb != Verb::Delete) {
    read(in_after_, after);
  }
  if (rows_.rest().size() == left) {
    throw Error("a row event of the binary log has no columns");
  }
  return true;
}

void RowEvent::read(std::string_view present, LoggedRow& row) {
  std::size_t count = 0;
  for (std::size_t place = 0; place < row.size(); ++place) {
    count += has_bit(present, place) ? 1 : 0;
  }
  const std::string_view nulls = rows_.bits(count);
  for (std::size_t place = 0, nth = 0; place < row.size(); ++place) {
    const LoggedColumn& column = columns_[place];
    if (!has_bit(present, place)) {
      row[place] = {};
    } else if (has_bit(nulls, nth++)) {
      row[place] = {LoggedCell::State::Null};
    } else {
      row[place] = {
          LoggedCell::State::Value,
          rows_.take(column.length_bytes > 0 ? rows_.little(column.length_bytes) : column.width)};
    }
  }
}

}  // namespace martsync::mysql
