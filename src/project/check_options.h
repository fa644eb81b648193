#pragma once

#include "project/model_settings.h"
#include "project/value.h"

namespace martsync {

/// A model's `checks`.
std::vector<Check> read_checks(const Value& list);
Syntax checks_syntax();

/// A model's `tests`.
std::vector<ModelTest> read_tests(const Value& list);
Syntax tests_syntax();

}  // namespace martsync
