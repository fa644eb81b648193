#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "data/instant.h"

namespace martsync {

/// "1 table", "1,200 tables".
std::string counted(std::int64_t count, std::string_view noun);

/// "8s", "3m 20s", "2h 5m" or "4d 1h".
std::string rough_duration(double seconds);

/// "512 B", "1.5 GB".
std::string rough_size(std::int64_t bytes);

/// `2027-01-02T13:04:05Z`
std::string to_iso(Instant instant);

}  // namespace martsync
