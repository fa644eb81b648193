#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/type.h"

namespace martsync {

/// A type as users write it, in any letter case: one of `declared_type_names`, or `decimal(12,2)`.
std::optional<Type> declared_type(std::string text);

std::vector<std::string> declared_type_names();

}  // namespace martsync
