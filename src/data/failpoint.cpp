#include "data/failpoint.h"

#include <atomic>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

#include "data/tuning.h"
#include "martsync/error.h"

namespace martsync {

void failpoint(std::string_view name) {
  static const std::string setting = environment_text("MARTSYNC_FAILPOINT");
  static std::atomic<long> times_reached{0};

  const std::size_t name_end = setting.find_first_of("@:");
  if (name_end == std::string::npos || std::string_view(setting).substr(0, name_end) != name) {
    return;
  }
  const long wanted = setting[name_end] == '@' ? std::stol(setting.substr(name_end + 1)) : 1;
  if (++times_reached != wanted) {
    return;
  }
  const std::string action = setting.substr(setting.find(':') + 1);
  if (action == "kill") {
    static_cast<void>(std::raise(SIGKILL));
  }
  if (!action.starts_with("pause=")) {
    throw Error("failpoint " + std::string(name));
  }
  const std::filesystem::path file = action.substr(action.find('=') + 1);
  std::ofstream(file).close();
  while (std::filesystem::exists(file)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace martsync
