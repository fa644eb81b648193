#pragma once

#include <cctz/time_zone.h>

#include <string>

namespace martsync {

/// Whether `name` is the IANA name of a time zone that this machine knows.
bool is_zone(const std::string& name);

/// Throws unless `is_zone(name)`.
cctz::time_zone load_zone(const std::string& name);

}  // namespace martsync
