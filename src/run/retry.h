#pragma once

#include <functional>
#include <optional>
#include <string>

#include "project/project_settings.h"
#include "run/control.h"

namespace martsync {

/// Runs `work`, and returns what it threw as an Error.
std::optional<Error> failure_of(const std::function<void()>& work);

/// The one retry policy: runs `work` until it succeeds, fails in a way that cannot pass, or has had
/// its attempts. `work` is told whether this is its last. Returns the last failure.
std::optional<Error> with_retries(const RetrySettings& retry, const std::string& subject,
                                  Control& control, const std::function<void(bool)>& work);

}  // namespace martsync
