#include <array>
#include <fstream>

#include "data/memory_file.h"
#include "library/project_parts.h"
#include "serve/client.h"

namespace martsync {
namespace {

void read_stream(std::istream& in, const std::string& name, const Cancellation& cancellation,
                 const std::function<void(std::string_view)>& take) {
  std::int64_t size = 0;
  for (std::array<char, 1 << 16> piece{}; in.read(piece.data(), piece.size()).gcount() > 0;) {
    MemoryFile::check_size(size += in.gcount());
    take({piece.data(), static_cast<std::size_t>(in.gcount())});
  }
  cancellation.check();
  if (!in.eof() || in.bad()) {
    throw Error("cannot read " + name);
  }
}

/// The `serve` that holds the warehouse, and so must do the writing.
std::optional<ServeAddress> holder_of(const ProjectSettings& project) {
  std::optional<ServeAddress> address = ServeAddress::find(project);
  return address && address->holds_warehouse ? address : std::nullopt;
}

}  // namespace

Report<TableResult> Project::push(const std::string& table, const std::filesystem::path& file) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (!fs::exists(file, ignored) || fs::is_directory(file, ignored)) {
    throw Error::usage("there is no file " + file.string());
  }
  if (holder_of(settings()) || !fs::is_regular_file(file, ignored)) {
    std::ifstream rows(file, std::ios::binary);
    return push(table, rows, file);
  }
  return parts_->watched(
      [&] { return parts_->journal.push(settings(), table, fs::absolute(file), file); });
}

Report<TableResult> Project::push(const std::string& table, std::istream& rows,
                                  const std::string& name) {
  const Cancellation& cancellation = parts_->control.cancellation;
  return parts_->watched([&] {
    if (const std::optional<ServeAddress> holder = holder_of(settings())) {
      std::string body;
      read_stream(rows, name, cancellation, [&](std::string_view piece) { body += piece; });
      return push_to_serve(*holder, table, body, name, cancellation);
    }
    MemoryFile file;
    read_stream(rows, name, cancellation, [&](std::string_view piece) { file.append(piece); });
    return parts_->journal.push(settings(), table, file.path(), name);
  });
}

}  // namespace martsync
