// library_sync FROM TO: what `martsync sync --from FROM --to TO` does, through the library.

#include <martsync/martsync.h>

#include <cstdio>

int main(int argc, char** argv) {
  try {
    return argc == 3 && martsync::Project::from_urls(argv[1], argv[2]).sync().ok() ? 0 : 1;
  } catch (const std::exception& failure) {
    std::fputs(failure.what(), stderr);
    return 2;
  }
}
