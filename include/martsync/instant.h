#pragma once

#include <chrono>

namespace martsync {

using Instant = std::chrono::sys_time<std::chrono::microseconds>;

}  // namespace martsync
