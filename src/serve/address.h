#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "project/project_settings.h"
#include "state/local_file.h"

namespace martsync {

/// How a command on this machine reaches the `serve` that runs its project.
struct ServeAddress {
  std::string host;
  int port = 0;
  std::string token;
  bool holds_warehouse = false;  ///< The warehouse is embedded in it.

  /// Nothing if no serve runs, or if it is another user's.
  static std::optional<ServeAddress> find(const ProjectSettings& project);
};

/// While it lives, this process is the project's only `serve`. The address stands in a file for the
/// owner alone, beside a warehouse's file or else with the project's local files.
class ServeClaim {
 public:
  /// Throws, naming the other, if there is one.
  explicit ServeClaim(const ProjectSettings& project);
  ServeClaim(const ServeClaim&) = delete;
  ServeClaim& operator=(const ServeClaim&) = delete;
  ~ServeClaim();

  void publish(const ServeAddress& address);

 private:
  std::filesystem::path path_;
  LockedFile file_;
};

/// The project's token, or else one that is made once and kept in `token_path`.
std::string serve_token(const ProjectSettings& project);
std::filesystem::path token_path(const ProjectSettings& project);

}  // namespace martsync
