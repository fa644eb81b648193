#pragma once

#include <filesystem>
#include <string>

#include "load/table_load.h"

namespace martsync {

/// A file of rows for a push table.
struct Pushed {
  std::filesystem::path file;
  std::string name;  ///< What errors call it. Its ending may tell its format.
};

/// Reads, masks and stages the rows, and gives `load` the changes that they add up to. The table
/// has the shape that its plan asks for.
void stage_push(LoadContext& context, TableLoad& load, const Pushed& pushed);

}  // namespace martsync
