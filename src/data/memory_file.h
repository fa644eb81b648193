#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace martsync {

/// A file that is in no folder and on no disk, for rows that have not been masked yet.
class MemoryFile {
 public:
  /// Throws a usage Error past the most that one may hold.
  static void check_size(std::int64_t bytes);

  MemoryFile();
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  void append(std::string_view bytes);
  /// Opens it in this process.
  [[nodiscard]] std::filesystem::path path() const;

 private:
  int descriptor_;
  std::int64_t size_ = 0;
};

}  // namespace martsync
