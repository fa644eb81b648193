#include "cli/signals.h"

#include <unistd.h>

#include <csignal>

namespace martsync::cli {
namespace {

// A signal handler can reach nothing but a global.
std::atomic<Cancellation*> watched{nullptr};

void on_stop(int signal) {
  Cancellation* cancellation = watched.load();
  if (cancellation == nullptr || cancellation->requested()) {
    end_by_signal(signal);
  }
  cancellation->request();
}

}  // namespace

Signals::Signals(Cancellation& cancellation) {
  watched = &cancellation;
  struct sigaction action{};
  action.sa_handler = on_stop;
  action.sa_flags = SA_RESTART | SA_NODEFER;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

Signals::~Signals() { watched = nullptr; }

void end_by_signal(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  // The first process of a container outlives the signals that it has no handler for.
  _exit(128 + signal);
}

}  // namespace martsync::cli
