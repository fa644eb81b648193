#include "data/instant.h"

#include <fmt/chrono.h>

#include <ctime>

#include "martsync/error.h"

namespace martsync {
namespace {

using std::chrono::microseconds;
using std::chrono::seconds;

std::tm calendar(Instant instant) {
  return fmt::gmtime(std::chrono::floor<seconds>(instant).time_since_epoch().count());
}

std::int64_t fraction(Instant instant) {
  return (instant - std::chrono::floor<seconds>(instant)).count();
}

}  // namespace

Instant now() { return std::chrono::floor<microseconds>(std::chrono::system_clock::now()); }

std::string to_text(Instant instant) {
  return fmt::format("{:%Y-%m-%d %H:%M:%S}.{:06}+00:00", calendar(instant), fraction(instant));
}

std::string to_name(Instant instant) {
  return fmt::format("{:%Y%m%d_%H%M%S}_{:06}", calendar(instant), fraction(instant));
}

Instant parse_instant(const std::string& text) {
  std::tm parts{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%d %H:%M:%S", &parts);
  if (rest == nullptr) {
    throw Error(text + " is not a time");
  }
  const std::chrono::duration<double> part_of_second(*rest == '.' ? std::strtod(rest, nullptr) : 0);
  return Instant(seconds(timegm(&parts))) + std::chrono::round<microseconds>(part_of_second);
}

}  // namespace martsync
