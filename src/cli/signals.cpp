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

std::function<bool()> take_hangups() {
  sigset_t hangup{};
  sigemptyset(&hangup);
  sigaddset(&hangup, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &hangup, nullptr);
  return [hangup] {
    const timespec no_wait{};
    return sigtimedwait(&hangup, nullptr, &no_wait) == SIGHUP;
  };
}

void end_by_signal(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  // The first process of a container outlives the signals that it has no handler for.
  _exit(128 + signal);
}

}  // namespace martsync::cli
