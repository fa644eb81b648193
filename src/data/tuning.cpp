#include "data/tuning.h"

#include <charconv>
#include <cstdlib>

#include "martsync/error.h"

namespace martsync {
namespace {

std::int64_t environment_number(const char* name, std::int64_t usual) {
  const std::string text = environment_text(name);
  if (text.empty()) {
    return usual;
  }
  std::int64_t number = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number).ptr != end || number < 1) {
    throw Error::usage(std::string(name) + " must be a whole number above 0");
  }
  return number;
}

}  // namespace

std::string environment_text(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  return value == nullptr ? "" : value;
}

std::int64_t part_bytes() { return environment_number("MARTSYNC_PART_BYTES", 32 << 20); }

std::int64_t small_rows() { return environment_number("MARTSYNC_SMALL_ROWS", 4096); }

std::chrono::seconds lock_wait() {
  return std::chrono::seconds(environment_number("MARTSYNC_LOCK_WAIT", 10));
}

}  // namespace martsync
