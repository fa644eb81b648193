#pragma once

#include <string>
#include <vector>

namespace martsync {

struct SyncOptions {
  std::vector<std::string> names;  ///< Tables, models or globs; empty means all.
  bool full = false;
  bool allow_deletes = false;
  bool accept_columns = false;  ///< Copy the new columns that masked tables hold back.
};

struct VerifyOptions {
  std::vector<std::string> names;
  bool counts = false;         ///< Compare row counts only.
  double tolerance = 0.00001;  ///< With `counts`: the share by which they may differ.
  bool repair = false;
  bool allow_deletes = false;  ///< With `repair`.
};

}  // namespace martsync
