#pragma once

#include <map>
#include <string>
#include <string_view>

namespace martsync {

/// The files of src/report/web by name, which the build embeds.
const std::map<std::string, std::string_view>& assets();

inline std::string_view asset(const std::string& name) { return assets().at(name); }

}  // namespace martsync
