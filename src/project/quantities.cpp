#include "project/quantities.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "data/names.h"
#include "project/text_file.h"

namespace martsync {
namespace {

struct Unit {
  std::array<std::string_view, 5> spellings;
  double milliseconds;
};

constexpr double day = 86'400'000;
constexpr std::array<Unit, 6> units{{
    {{"ms", "millisecond", "milliseconds"}, 1},
    {{"s", "sec", "secs", "second", "seconds"}, 1'000},
    {{"m", "min", "mins", "minute", "minutes"}, 60'000},
    {{"h", "hr", "hrs", "hour", "hours"}, 3'600'000},
    {{"d", "day", "days"}, day},
    {{"w", "week", "weeks"}, 7 * day},
}};

std::string_view take(std::string_view& text, std::size_t length) {
  const std::string_view taken = text.substr(0, length);
  text = trimmed(text.substr(taken.size()));
  return taken;
}

std::optional<double> take_number(std::string_view& text) {
  const std::string_view digits = take(text, text.find_first_not_of("0123456789."));
  const char* end = digits.data() + digits.size();
  double number = 0;
  const auto result = std::from_chars(digits.data(), end, number);
  return result.ec == std::errc() && result.ptr == end ? std::optional(number) : std::nullopt;
}

}  // namespace

std::optional<std::int64_t> parse_count(std::string_view text) {
  text = trimmed(text);
  const char* end = text.data() + text.size();
  std::int64_t count = 0;
  const auto result = std::from_chars(text.data(), end, count);
  const bool whole = result.ec == std::errc() && result.ptr == end && count >= 0;
  return whole ? std::optional(count) : std::nullopt;
}

std::optional<std::chrono::milliseconds> parse_duration(std::string_view text) {
  text = trimmed(text);
  if (text == "0") {
    return std::chrono::milliseconds(0);
  }
  double total = 0;
  do {
    const std::optional<double> number = take_number(text);
    const std::string_view written = take(text, text.find_first_of("0123456789. "));
    const std::string name = lower_case(written);
    const auto* unit = std::ranges::find_if(
        units, [&](const Unit& known) { return std::ranges::contains(known.spellings, name); });
    // Elsewhere a capital M means months.
    if (!number || name.empty() || written == "M" || unit == units.end()) {
      return std::nullopt;
    }
    total += *number * unit->milliseconds;
  } while (!text.empty());
  if (total > 36'525 * day) {
    return std::nullopt;
  }
  return std::chrono::milliseconds(std::llround(total));
}

std::optional<std::int64_t> parse_size(std::string_view text) {
  constexpr std::array<std::string_view, 5> sizes{"b", "kb", "mb", "gb", "tb"};
  text = trimmed(text);
  const std::optional<double> number = take_number(text);
  const auto* unit = std::ranges::find(sizes, lower_case(text));
  if (!number || unit == sizes.end()) {
    return std::nullopt;
  }
  return std::llround(std::min(std::ldexp(*number, 10 * (unit - sizes.begin())), 1e18));
}

std::optional<double> parse_share(std::string_view text) {
  text = trimmed(text);
  const std::optional<double> percent = take_number(text);
  if (!percent || *percent > 100 || !(text == "%" || (text.empty() && *percent == 0))) {
    return std::nullopt;
  }
  return *percent / 100;
}

}  // namespace martsync
