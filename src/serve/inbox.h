#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <stop_token>
#include <utility>

namespace martsync {

/// What other threads leave for one thread.
template <typename Item>
class Inbox {
 public:
  /// False, and leaves nothing, if `most` are waiting already.
  bool put(Item item, std::size_t most = -1) {
    const std::scoped_lock lock(mutex_);
    if (items_.size() >= most) {
      return false;
    }
    items_.push_back(std::move(item));
    filled_.notify_one();
    return true;
  }

  /// All that wait, as soon as there is one; none after `time` or a stop.
  std::deque<Item> take(const std::stop_token& stop, std::chrono::milliseconds time) {
    std::unique_lock lock(mutex_);
    filled_.wait_for(lock, stop, time, [&] { return !items_.empty(); });
    return std::exchange(items_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any filled_;
  std::deque<Item> items_;
};

}  // namespace martsync
