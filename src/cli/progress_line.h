#pragma once

#include <string>

#include "martsync/observer.h"

namespace martsync::cli {

/// What a terminal shows while a command runs: the tables and rows done, the rate and the time
/// left. Empty once it has finished.
std::string progress_line(const Progress& progress, bool stopping);

}  // namespace martsync::cli
