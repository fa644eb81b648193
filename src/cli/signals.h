#pragma once

#include <functional>

#include "martsync/cancellation.h"

namespace martsync::cli {

/// While it lives, the first Ctrl-C or SIGTERM requests `cancellation` and the second ends the
/// process. A closed pipe or a file size limit fails the write and not the process. Make only one.
class Signals {
 public:
  explicit Signals(Cancellation& cancellation);
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals();
};

/// Tells, each time, whether a SIGHUP has come. The signal stays blocked in every thread, so that
/// it interrupts no call of a run. Call this before any other thread exists.
std::function<bool()> take_hangups();

/// Ends the process as `signal` does by default, which shells know not to remark on for SIGPIPE.
[[noreturn]] void end_by_signal(int signal);

}  // namespace martsync::cli
