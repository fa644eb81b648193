#pragma once

#include <atomic>
#include <chrono>

namespace martsync {

/// Lets one thread, or a signal handler, stop a run. Whatever waits checks it several times a
/// second.
class Cancellation {
 public:
  /// Safe to call from a signal handler.
  void request() noexcept { requested_.store(true); }
  /// Lets the next command run. Not while one is running.
  void reset() noexcept { requested_.store(false); }
  [[nodiscard]] bool requested() const noexcept { return requested_.load(); }

  /// Throws an Error with the cause Cancelled once a stop was requested.
  void check() const;

  /// Waits for `time`, or throws as `check` does.
  void sleep(std::chrono::milliseconds time) const;

 private:
  std::atomic<bool> requested_{false};
};

}  // namespace martsync
