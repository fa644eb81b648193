#pragma once

#include <filesystem>
#include <string>

namespace martsync {

/// Where a source or a warehouse is.
struct Url {
  std::string scheme;  ///< One for each connector, whatever spelling the user chose.
  /// A server's whole URL, a connection string, an absolute path, or ":memory:". Holds the
  /// password.
  std::string address;
  std::string shown;  ///< The same for people: no password, and a path as the user typed it.

  /// Reads a URL or a bare path; a relative path is taken from `folder`. Throws a usage Error,
  /// which never quotes a password.
  static Url parse(const std::string& text, const std::filesystem::path& folder);

  /// A folder of data files, or one such file.
  [[nodiscard]] bool is_files() const { return scheme == "file"; }
  /// A database that lives in this process alone.
  [[nodiscard]] bool is_in_memory() const { return address == ":memory:"; }
  /// Whether `address` is a ServerUrl.
  [[nodiscard]] bool is_server() const;

  /// The database's name or the file's stem: what `--from` calls the source.
  [[nodiscard]] std::string database_name() const;
};

}  // namespace martsync
