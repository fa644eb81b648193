#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "project/project_settings.h"
#include "report/activity.h"
#include "report/metrics.h"
#include "run/control.h"
#include "run/shared_warehouse.h"

namespace martsync {

/// A value that any thread may read and replace.
template <typename T>
class Guarded {
 public:
  [[nodiscard]] T get() const {
    const std::scoped_lock lock(mutex_);
    return value_;
  }
  void set(T value) {
    const std::scoped_lock lock(mutex_);
    value_ = std::move(value);
  }

 private:
  mutable std::mutex mutex_;
  T value_{};
};

/// What the threads of `serve` share.
struct Service {
  Control& control;
  SharedWarehouse& warehouse;
  Guarded<std::shared_ptr<const ProjectSettings>> project{};  ///< A reload replaces it.
  Guarded<Activity> activity{};
  Guarded<Tally> tally{};
  std::atomic<std::int64_t> changes{0};  ///< Grows with each run and reload.
  std::string dashboard{};               ///< Its URL; set before any thread starts.
};

}  // namespace martsync
