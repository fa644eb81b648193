#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/mysql/binlog_bytes.h"
#include "connectors/mysql/binlog_stream.h"

namespace martsync::mysql {

/// The log's own numbers for how a value is laid out.
enum class LoggedType : std::uint8_t {
  Tiny = 1,
  Short = 2,
  Long = 3,
  Float = 4,
  Double = 5,
  LongLong = 8,
  Medium = 9,
  Date = 10,
  Year = 13,
  Varchar = 15,
  Bit = 16,
  Timestamp = 17,
  Datetime = 18,
  Time = 19,
  CompressedBlob = 140,
  CompressedVarchar = 141,
  Vector = 242,
  Json = 245,
  Decimal = 246,
  Enum = 247,
  Set = 248,
  Blob = 252,
  Char = 254,
  Geometry = 255,
};

struct LoggedColumn {
  LoggedType type;
  std::size_t width = 0;         ///< Of each value, or for Char of the longest.
  std::size_t length_bytes = 0;  ///< Before each value, where they vary.
  int precision = 0;             ///< Of a decimal.
  int scale = 0;

  bool operator==(const LoggedColumn&) const = default;
};

/// From the part of a table map that follows the names. Throws for a layout that is not known.
std::vector<LoggedColumn> logged_columns(std::string_view description);

/// The bytes that a decimal takes for so many digits on one side of its point.
std::size_t decimal_bytes(int digits);

struct LoggedCell {
  enum class State : std::uint8_t { Absent, Null, Value };

  State state = State::Absent;
  std::string_view bytes{};
  bool operator==(const LoggedCell&) const = default;
};
using LoggedRow = std::vector<LoggedCell>;

/// The changes in one row event.
class RowEvent {
 public:
  enum class Verb : std::uint8_t { Insert, Update, Delete };

  static bool is_one(EventType type);
  static std::uint64_t table_of(const LogEvent& event) { return LogBytes(event.body).little(6); }

  RowEvent(const LogEvent& event, const std::vector<LoggedColumn>& columns);
  RowEvent(const RowEvent&) = delete;
  RowEvent& operator=(const RowEvent&) = delete;

  /// Moves to the next change; false after the last.
  bool next();

  Verb verb = Verb::Update;
  LoggedRow before;  ///< Of an update or a delete.
  LoggedRow after;   ///< Of an insert or an update.

 private:
  void read(std::string_view present, LoggedRow& row);

  const std::vector<LoggedColumn>& columns_;
  bool is_partial_;
  std::string_view in_before_;
  std::string_view in_after_;
  std::string inflated_;
  LogBytes rows_;
};

}  // namespace martsync::mysql
