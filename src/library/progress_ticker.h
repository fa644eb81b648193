#pragma once

#include <functional>
#include <thread>

#include "data/instant.h"
#include "martsync/observer.h"
#include "run/control.h"

namespace martsync {

/// While it lives, `tell` hears of `counters`, which it sets to zero. `tell` may be empty.
class ProgressTicker {
 public:
  ProgressTicker(Counters& counters, const std::function<void(const Progress&)>& tell);

 private:
  std::jthread ticker_;
};

}  // namespace martsync
