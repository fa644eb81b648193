#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace martsync::postgres {

/// Which transactions a snapshot sees, by their 64-bit ids. Only top-level ones are known to it.
struct Visibility {
  std::int64_t oldest_running = 0;
  std::int64_t first_unseen = 0;
  std::vector<std::int64_t> running{};  ///< In order.

  /// Both are the text of a txid_snapshot.
  static Visibility parse(const std::string& text);
  [[nodiscard]] std::string text() const;

  [[nodiscard]] bool sees(std::int64_t id) const;
  /// For a transaction of about its own time, by the 32 bits that the log has.
  [[nodiscard]] bool sees_logged(std::uint32_t id) const;
  /// Whether it sees all that `other` does.
  [[nodiscard]] bool covers(const Visibility& other) const;
};

}  // namespace martsync::postgres
