#pragma once

#include <string>

namespace martsync {

/// The JSON Schema of the project file. It knows the keys, forms and choices, but not the rules
/// between them.
std::string project_schema();

}  // namespace martsync
