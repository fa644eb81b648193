#include "data/memory_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <system_error>

#include "martsync/error.h"

namespace martsync {

MemoryFile::MemoryFile() : descriptor_(memfd_create("martsync", MFD_CLOEXEC)) {
  if (descriptor_ < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a file in memory");
  }
}

MemoryFile::~MemoryFile() { close(descriptor_); }

void MemoryFile::check_size(std::int64_t bytes) {
  if (bytes > std::int64_t{1} << 30) {
    throw Error::usage("a push from a stream, or through serve, may have 1 GB at most",
                       "Send it in parts.");
  }
}

void MemoryFile::append(std::string_view bytes) {
  check_size(size_ += std::ssize(bytes));
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0) {
      throw std::system_error(errno, std::generic_category(), "cannot write a file in memory");
    }
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

std::filesystem::path MemoryFile::path() const {
  return "/proc/self/fd/" + std::to_string(descriptor_);
}

}  // namespace martsync
