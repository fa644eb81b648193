#include "martsync/cancellation.h"

#include <algorithm>
#include <thread>

#include "martsync/error.h"

namespace martsync {

void Cancellation::check() const {
  if (requested()) {
    Error error("interrupted", "Nothing is half written; the next run carries on.");
    error.cause = Error::Cause::Cancelled;
    error.spreads = true;
    throw error;
  }
}

void Cancellation::sleep(std::chrono::milliseconds time) const {
  constexpr std::chrono::milliseconds step{20};
  for (; time.count() > 0; time -= step) {
    check();
    std::this_thread::sleep_for(std::min(time, step));
  }
  check();
}

}  // namespace martsync
