#pragma once

#include <string>

namespace martsync {

/// Something that happened to a table and that its owner should know of. Events show in `plan`,
/// in a run's output and in the run log.
struct Event {
  std::string kind;  ///< "drift", "mask" or "heal"; the run log also has "error".
  std::string message;
};

}  // namespace martsync
