#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace martsync {

/// The use of a pooled thing, which goes back to its pool when the lease ends.
template <typename T>
using Lease = std::unique_ptr<T, std::function<void(T*)>>;

/// Connections that threads take turns with, opened as they are needed. It outlives its leases.
/// `T::usable()` says whether one that comes back can be lent again.
template <typename T>
class Pool {
 public:
  /// `open` is called only while fewer than `most` are open.
  Pool(std::size_t most, std::function<std::unique_ptr<T>()> open)
      : most_(most), open_(std::move(open)) {}

  /// Adds one that is open already, which is kept even when it is no longer usable.
  void add(std::unique_ptr<T> item) {
    const std::scoped_lock lock(mutex_);
    ++open_count_;
    added_.push_back(item.get());
    idle_.push_back(std::move(item));
  }

  /// Waits for any one, or for `wanted`, which must have been given to `add`.
  Lease<T> take(const T* wanted = nullptr) {
    std::unique_lock lock(mutex_);
    for (;; returned_.wait(lock)) {
      for (auto idle = idle_.begin(); idle != idle_.end(); ++idle) {
        if (wanted == nullptr || idle->get() == wanted) {
          std::unique_ptr<T> item = std::move(*idle);
          idle_.erase(idle);
          return lend(std::move(item));
        }
      }
      if (wanted == nullptr && open_count_ < most_) {
        break;
      }
    }
    ++open_count_;
    lock.unlock();
    try {
      return lend(open_());
    } catch (...) {
      give_back(nullptr);
      throw;
    }
  }

 private:
  Lease<T> lend(std::unique_ptr<T> item) {
    return {item.release(), [this](T* lent) { give_back(std::unique_ptr<T>(lent)); }};
  }

  void give_back(std::unique_ptr<T> item) {
    const std::scoped_lock lock(mutex_);
    if (item && (item->usable() || std::ranges::contains(added_, item.get()))) {
      idle_.push_back(std::move(item));
    } else {
      item.reset();
      --open_count_;
    }
    returned_.notify_all();
  }

  std::size_t most_;
  std::function<std::unique_ptr<T>()> open_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::size_t open_count_ = 0;
  std::vector<const T*> added_;
  std::vector<std::unique_ptr<T>> idle_;
};

}  // namespace martsync
