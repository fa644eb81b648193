#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/instant.h"

namespace martsync {

/// What `serve` is doing, which the warehouse cannot tell.
struct Activity {
  struct Plan {
    std::string schedule;
    Instant next;
  };

  Instant at{};           ///< When it last looked for work.
  std::string running{};  ///< The schedule; empty between runs.
  std::vector<Plan> plans{};
};

}  // namespace martsync
