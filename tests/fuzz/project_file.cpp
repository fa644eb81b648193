// Any text is a project, or else a usage error. What follows a NUL is its .env, and its SQL files.

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "martsync/error.h"
#include "project/project_settings.h"

namespace {

constexpr std::string_view project_name = "martsync.yaml";
std::optional<std::string> files;  ///< While a project is being loaded.

}  // namespace

// A project may name any file, so the linker sends each fopen here, and none is really opened.
extern "C" std::FILE* __real_fopen(const char* name, const char* mode);
extern "C" std::FILE* __wrap_fopen(const char* name, const char* mode) {
  if (!files) {
    return __real_fopen(name, mode);
  }
  const std::size_t end = std::min(files->find('\0'), files->size());
  if (name == project_name) {
    return fmemopen(files->data(), end, mode);
  }
  errno = ENOENT;
  return end < files->size() ? fmemopen(&(*files)[end + 1], files->size() - end - 1, mode)
                             : nullptr;
}

extern "C" int LLVMFuzzerInitialize(int*, char***) { return clearenv(); }

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  files.emplace(bytes, bytes + size);
  try {
    const auto project = martsync::ProjectSettings::load(project_name);
    static_cast<void>(project.settings_for({"shop.orders", "shop.public.orders"}));
  } catch (const martsync::Error& error) {
    if (error.cause != martsync::Error::Cause::Usage) {
      files.reset();
      std::cerr << "not a usage error: " << error.message << '\n';
      std::abort();
    }
  }
  files.reset();
  return 0;
}
