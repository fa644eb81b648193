#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "martsync/cancellation.h"

namespace martsync::files {

/// Takes some bytes; false once it wants no more.
using Consume = std::function<bool(std::string_view)>;

/// What the file system says of a file. Any write changes it, unless the clock has not moved on.
struct Stamp {
  std::int64_t bytes = 0;
  std::int64_t modified = 0;
  std::int64_t changed = 0;  ///< Unlike `modified`, no program can set it back.
  std::uint64_t inode = 0;

  /// Whether the next write is sure to change it.
  [[nodiscard]] bool has_settled() const;
  bool operator==(const Stamp&) const = default;
};

/// A file that stays the same one whatever happens to its name.
class OpenFile {
 public:
  explicit OpenFile(const std::filesystem::path& path);
  /// An empty file that has no name, and is gone when it is closed.
  static OpenFile scratch(bool in_memory);

  [[nodiscard]] Stamp stamp() const;
  /// A name for DuckDB, which would take `*` and `[` in the real one for a pattern.
  [[nodiscard]] std::string alias() const;
  /// "gzip", "zstd" or "uncompressed", by its first bytes.
  [[nodiscard]] std::string compression() const;

  /// Its contents, uncompressed. Throws if they are cut short, which DuckDB does not notice.
  void read(const Consume& consume) const;
  /// The same as UTF-8, with no byte order mark. Throws at the first line that is not `encoding`.
  void read_text(const std::string& encoding, const Consume& consume) const;
  /// 128 bits that stand for its contents.
  [[nodiscard]] std::string digest(const Cancellation& cancellation) const;

  void append(std::string_view bytes);

 private:
  explicit OpenFile(std::FILE* file);
  [[nodiscard]] int descriptor() const { return fileno(file_.get()); }
  void read_raw(const Consume& consume) const;

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace martsync::files
