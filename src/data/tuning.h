#pragma once

#include <chrono>
#include <cstdint>
#include <string>

/// Values that suit nearly everyone, and that the environment can change.
namespace martsync {

/// Empty where the variable is not set.
std::string environment_text(const char* name);

/// MARTSYNC_PART_BYTES: about how much of a table one part of a scan covers.
std::int64_t part_bytes();

/// A table of fewer rows is compared in memory. MARTSYNC_SMALL_ROWS sets it.
std::int64_t small_rows();

/// MARTSYNC_LOCK_WAIT: how long to wait for a lock that another program holds.
std::chrono::seconds lock_wait();

}  // namespace martsync
