#include "data/figures.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "data/names.h"

namespace martsync {

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string rough_duration(double seconds) {
  const long long whole = std::max(std::llround(seconds), 0LL);
  const long long minutes = whole / 60;
  const long long hours = minutes / 60;
  if (minutes == 0) {
    return fmt::format("{}s", whole);
  }
  if (hours == 0) {
    return fmt::format("{}m {}s", minutes, whole % 60);
  }
  if (hours < 24) {
    return fmt::format("{}h {}m", hours, minutes % 60);
  }
  return fmt::format("{}d {}h", hours / 24, hours % 24);
}

std::string rough_size(std::int64_t bytes) {
  constexpr std::array units{"B", "KB", "MB", "GB", "TB"};
  auto size = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; size >= 1024 && unit + 1 < units.size(); ++unit) {
    size /= 1024;
  }
  return fmt::format("{:g} {}", std::round(size * 10) / 10, units.at(unit));
}

std::string to_iso(Instant instant) {
  std::string iso = to_text(instant).substr(0, sizeof "2000-01-01 00:00:00" - 1) + "Z";
  std::ranges::replace(iso, ' ', 'T');
  return iso;
}

}  // namespace martsync
