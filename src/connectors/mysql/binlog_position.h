#pragma once

#include <compare>
#include <cstdint>
#include <set>
#include <string>

namespace martsync::mysql {

/// A place between two events of one server's binary log.
struct LogPlace {
  std::uint64_t file = 0;  ///< The number that its name ends in.
  std::uint64_t offset = 0;

  static LogPlace in(std::string_view file_name, std::uint64_t offset);
  auto operator<=>(const LogPlace&) const = default;
};

/// The same place, and the GTIDs that stand for it on any server; those are empty if not known.
struct LogPoint {
  LogPlace place;
  std::string gtids;
};

/// Where a snapshot, or a copy, lies in the log. It has every transaction before `start` and none
/// after `end`. Only a lock on the whole server could tell more of those between.
struct LogWindow {
  LogPoint start;
  LogPoint end;
};

struct LogPosition {
  static LogPosition parse(const std::string& text);
  [[nodiscard]] std::string text() const;

  std::string server;
  std::string birth;  ///< Tells the file of `window.start` from another with its number.
  LogWindow window;
  /// Digests of the XA transactions that are prepared, and are known to leave the table alone.
  std::set<std::string> bystanders{};
};

}  // namespace martsync::mysql
