#pragma once

#include <nlohmann/json_fwd.hpp>

#include <filesystem>
#include <string>

namespace martsync {

/// The path of something that martsync keeps for a project outside the warehouse, since it is
/// needed when that is down: `.martsync/NAME.what` beside NAME.yaml, or in MARTSYNC_STATE_DIR.
std::filesystem::path local_path(const std::filesystem::path& project_file,
                                 const std::string& what);

/// An open file for its owner alone, locked against other processes. Failures are Errors.
class LockedFile {
 public:
  /// Creates it and its folder if need be. Without `waits`, see `held`.
  LockedFile(const std::filesystem::path& path, bool waits);
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;
  ~LockedFile();

  [[nodiscard]] bool held() const { return held_; }
  void write(const std::string& text);
  /// Whether a process has this file as a LockedFile now.
  static bool is_held(const std::filesystem::path& path);

 private:
  std::filesystem::path path_;
  int descriptor_;
  bool held_ = false;
};

/// An empty object where the file is missing or damaged.
nlohmann::json read_local(const std::filesystem::path& path);
/// Replaces the file at one stroke, by one for its owner alone.
void write_local(const std::filesystem::path& path, const std::string& text);

}  // namespace martsync
