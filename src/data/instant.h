#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "martsync/instant.h"

namespace martsync {

Instant now();

/// `2027-01-02 13:04:05.000006+00:00`
std::string to_text(Instant instant);

/// `20270102_130405_000006`, for names that sort by time.
std::string to_name(Instant instant);

/// Reads a time in UTC as engines print it, with any number of decimals.
Instant parse_instant(const std::string& text);

/// Seconds since it was made.
class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace martsync
