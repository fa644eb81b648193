#include "state/local_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "data/tuning.h"
#include "martsync/error.h"

namespace martsync {
namespace {

namespace fs = std::filesystem;

constexpr const char* folder_name = ".martsync";

Error cannot_write(const fs::path& path, int code) {
  return Error(
      fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(code)),
      "Give this user the right to, or name another folder in MARTSYNC_STATE_DIR.");
}

int open_own(const fs::path& path) {
  const fs::path folder = path.parent_path();
  std::error_code failure;
  if (fs::create_directories(folder, failure) && folder.filename() == folder_name) {
    fs::permissions(folder, fs::perms::owner_all, failure);
    std::ofstream(folder / ".gitignore") << "*\n";
  }
  const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
  if (descriptor < 0) {
    throw cannot_write(path, failure ? failure.value() : errno);
  }
  return descriptor;
}

/// Unlike flock's, a lock of this kind can be asked about without taking it.
struct flock whole_file() { return {.l_type = F_WRLCK, .l_whence = SEEK_SET}; }

}  // namespace

fs::path local_path(const fs::path& project_file, const std::string& what) {
  const std::string chosen = environment_text("MARTSYNC_STATE_DIR");
  const fs::path folder =
      chosen.empty() ? project_file.parent_path() / folder_name : fs::path(chosen);
  return fs::absolute(folder / (project_file.stem().string() + "." + what));
}

LockedFile::LockedFile(const fs::path& path, bool waits)
    : path_(path), descriptor_(open_own(path)) {
  struct flock lock = whole_file();
  held_ = fcntl(descriptor_, waits ? F_OFD_SETLKW : F_OFD_SETLK, &lock) == 0;
}

LockedFile::~LockedFile() { close(descriptor_); }

void LockedFile::write(const std::string& text) {
  if (fchmod(descriptor_, 0600) != 0 || ftruncate(descriptor_, 0) != 0 ||
      pwrite(descriptor_, text.data(), text.size(), 0) != std::ssize(text) ||
      fsync(descriptor_) != 0) {
    throw cannot_write(path_, errno);
  }
}

bool LockedFile::is_held(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    return false;
  }
  struct flock lock = whole_file();
  const bool held = fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
  close(descriptor);
  return held;
}

nlohmann::json read_local(const fs::path& path) {
  std::ifstream file(path);
  nlohmann::json json = nlohmann::json::parse(file, nullptr, false);
  return json.is_object() ? json : nlohmann::json::object();
}

void write_local(const fs::path& path, const std::string& text) {
  const fs::path draft = path.string() + ".new";
  LockedFile file(draft, true);
  file.write(text);
  if (rename(draft.c_str(), path.c_str()) != 0) {
    throw cannot_write(path, errno);
  }
}

}  // namespace martsync
