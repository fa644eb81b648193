#include "library/progress_ticker.h"

#include <condition_variable>

namespace martsync {

ProgressTicker::ProgressTicker(Counters& counters,
                               const std::function<void(const Progress&)>& tell) {
  counters.reset();
  if (!tell) {
    return;
  }
  ticker_ = std::jthread([&counters, &tell](const std::stop_token& stop) {
    constexpr std::chrono::milliseconds tick{100};
    const Stopwatch stopwatch;
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopped;
    for (bool finished = false; !finished;) {
      finished = stopped.wait_for(lock, stop, tick, [&] { return stop.stop_requested(); });
      tell({counters.rows_read, counters.rows_expected, counters.tables_done, counters.tables_total,
            stopwatch.seconds(), finished});
    }
  });
}

}  // namespace martsync
