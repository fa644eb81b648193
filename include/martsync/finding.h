#pragma once

#include <string>

namespace martsync {

/// One line of `martsync check`.
struct Finding {
  std::string subject;  ///< A source, a table or "warehouse".
  bool ok = true;
  std::string message;
  std::string hint{};  ///< How to mend it.
};

}  // namespace martsync
