#include "cli/push.h"

#include <array>
#include <fstream>
#include <iostream>

#include "cli/unattended.h"
#include "data/memory_file.h"
#include "serve/client.h"

namespace martsync::cli {
namespace {

void read_stream(const Invocation& call, const std::function<void(std::string_view)>& take) {
  const std::string& path = call.arguments.pushed;
  std::ifstream file;
  std::istream& in = path == "-" ? std::cin : (file.open(path, std::ios::binary), file);
  std::int64_t size = 0;
  for (std::array<char, 1 << 16> piece{}; in.read(piece.data(), piece.size()).gcount() > 0;) {
    MemoryFile::check_size(size += in.gcount());
    take({piece.data(), static_cast<std::size_t>(in.gcount())});
  }
  call.control.cancellation.check();
  if (!in.eof() || (path == "-" && std::ferror(stdin) != 0)) {
    throw Error("cannot read " + path);
  }
}

}  // namespace

Report<TableResult> run_push(const Invocation& call) {
  const ProjectSettings project = call.project();
  const std::string& table = call.arguments.names.front();
  const std::string& path = call.arguments.pushed;
  const std::string name = path == "-" ? "standard input" : path;
  std::error_code ignored;
  if (path != "-" &&
      (!std::filesystem::exists(path, ignored) || std::filesystem::is_directory(path, ignored))) {
    throw Error::usage("there is no file " + path);
  }
  if (const auto address = ServeAddress::find(project); address && address->holds_warehouse) {
    std::string rows;
    read_stream(call, [&](std::string_view piece) { rows += piece; });
    return push_to_serve(*address, table, rows, name, call.control.cancellation);
  }
  if (path != "-" && std::filesystem::is_regular_file(path, ignored)) {
    return journal_for(call, project).push(project, table, std::filesystem::absolute(path), name);
  }
  MemoryFile rows;
  read_stream(call, [&](std::string_view piece) { rows.append(piece); });
  return journal_for(call, project).push(project, table, rows.path(), name);
}

}  // namespace martsync::cli
