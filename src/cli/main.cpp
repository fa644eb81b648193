#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <new>

#include "cli/invocation.h"
#include "cli/signals.h"

namespace martsync::cli {
namespace {

/// If a standard stream is closed, the next file opened takes its number and would get its output.
void occupy_closed_streams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) {
      open("/dev/null", O_RDONLY);
    }
  }
}

int fail(Console& console, const Error& error, bool as_json_too) {
  console.error(error);
  // JSON after a part of some other result would help no reader.
  if (console.out().take_back() && as_json_too) {
    try {
      console.out().line(as_json(Report<TableResult>{.errors = {error}}));
      console.out().flush();
    } catch (const Error& failed_write) {
      console.error(failed_write);
    }
  }
  return error.cause == Error::Cause::Usage ? 2 : 1;
}

int run(const std::vector<std::string>& words) {
  Console console(asks_for_json(words, "--log-format"));
  Cancellation cancellation;
  const Signals signals(cancellation);
  const bool json = asks_for_json(words, "--format");
  try {
    const Arguments arguments = parse_arguments(words);
    const bool ok = run_command({arguments, console, cancellation});
    console.out().flush();
    return ok ? 0 : 1;
  } catch (const OutputClosed&) {
    throw;
  } catch (const Error& error) {
    return fail(console, error, json);
  } catch (const std::bad_alloc&) {
    return fail(console, Error("out of memory"), json);
  } catch (const std::exception& fault) {
    return fail(console, Error(fault.what()), json);
  }
}

}  // namespace
}  // namespace martsync::cli

int main(int argc, char** argv) {
  martsync::cli::occupy_closed_streams();
  try {
    return martsync::cli::run({argv + 1, argv + argc});
  } catch (const martsync::cli::OutputClosed&) {
    martsync::cli::end_by_signal(SIGPIPE);
  } catch (const std::exception&) {
    return 1;
  }
}
