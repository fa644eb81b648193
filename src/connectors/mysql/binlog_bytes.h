#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "martsync/error.h"

namespace martsync::mysql {

/// Reads the fields of an event from the front. It throws rather than pass the end.
class LogBytes {
 public:
  explicit LogBytes(std::string_view bytes) : bytes_(bytes) {}

  [[nodiscard]] bool empty() const { return bytes_.empty(); }
  [[nodiscard]] std::string_view rest() const { return bytes_; }

  std::string_view take(std::size_t count) {
    if (count > bytes_.size()) {
      throw Error("an event of the binary log is shorter than its contents");
    }
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return taken;
  }

  /// A number of up to eight bytes, with the lowest first.
  std::uint64_t little(std::size_t count) {
    std::uint64_t number = 0;
    take(count).copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
  }

  /// The same with the highest first.
  std::uint64_t big(std::size_t count) {
    std::uint64_t number = 0;
    for (const char c : take(count)) {
      number = number << 8 | static_cast<unsigned char>(c);
    }
    return number;
  }

  /// A number whose first byte says how long it is.
  std::uint64_t packed() {
    const std::uint64_t first = little(1);
    return first < 252 ? first : little(first == 254 ? 8 : first - 250);
  }

  /// Room for a bit for each of `count` things.
  std::string_view bits(std::size_t count) { return take((count + 7) / 8); }

 private:
  std::string_view bytes_;
};

inline bool has_bit(std::string_view bits, std::size_t place) {
  return (bits[place / 8] >> (place % 8) & 1) != 0;
}

}  // namespace martsync::mysql
