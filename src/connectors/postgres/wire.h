#pragma once

#include <endian.h>

#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <string_view>

#include "data/batch.h"
#include "martsync/error.h"

/// The facts of PostgreSQL's binary COPY format that reading and writing share.
namespace martsync::postgres::wire {

using namespace std::string_view_literals;
inline constexpr std::string_view header = "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0"sv;
inline constexpr std::string_view trailer = "\377\377"sv;

/// PostgreSQL counts from 2000, and DuckDB from 1970.
inline constexpr std::int32_t epoch_days = 10'957;
inline constexpr std::int64_t epoch_microseconds = std::int64_t{epoch_days} * 86'400'000'000;

inline constexpr std::uint16_t numeric_negative = 0x4000;
inline constexpr int numeric_base = 10'000;

/// DuckDB flips a UUID's first bit, so that its signed order is the order of the text.
inline constexpr std::uint64_t uuid_flip = std::uint64_t{1} << 63;

/// Both engines' infinity is the highest value. Minus infinity is the lowest in PostgreSQL, and the
/// one above that in DuckDB.
template <typename T>
inline constexpr T infinity = std::numeric_limits<T>::max();

template <typename T>
T to_or_from_network(T value) {
  if constexpr (sizeof(T) == 2) {
    return static_cast<T>(htobe16(static_cast<std::uint16_t>(value)));
  } else if constexpr (sizeof(T) == 4) {
    return static_cast<T>(htobe32(static_cast<std::uint32_t>(value)));
  } else if constexpr (sizeof(T) == 8) {
    return static_cast<T>(htobe64(static_cast<std::uint64_t>(value)));
  } else {
    return value;
  }
}

/// Takes values from the front of a message, never past its end.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : bytes_(bytes) {}

  std::string_view take(std::size_t length) {
    if (length > bytes_.size()) {
      malformed();
    }
    const std::string_view taken(bytes_.data(), length);
    bytes_.remove_prefix(length);
    return taken;
  }
  template <typename T>
  T take() {
    T value;
    std::memcpy(&value, take(sizeof(T)).data(), sizeof(T));
    return to_or_from_network(value);
  }
  /// The same, where nothing may follow it.
  template <typename T>
  T take_last() {
    if (bytes_.size() != sizeof(T)) {
      malformed();
    }
    return take<T>();
  }
  /// A value behind its length; empty for NULL.
  std::string_view take_field() {
    const auto length = take<std::int32_t>();
    return take(length < 0 ? 0 : static_cast<std::size_t>(length));
  }
  [[nodiscard]] std::string_view rest() const { return bytes_; }

  [[noreturn]] static void malformed() { throw Error("PostgreSQL sent a row that is malformed"); }

 private:
  std::string_view bytes_;
};

template <typename T>
void put(std::string& bytes, T value) {
  value = to_or_from_network(value);
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));  // NOLINT(*-reinterpret-cast)
}

}  // namespace martsync::postgres::wire
