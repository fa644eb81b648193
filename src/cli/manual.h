#pragma once

#include <string>
#include <vector>

#include "cli/arguments.h"

/// The command line's own grammar, in the forms that other programs read.
namespace martsync::cli {

/// martsync(1), in roff.
std::string manual_page(const std::vector<CommandHelp>& commands);

std::string bash_completion(const std::vector<CommandHelp>& commands);

}  // namespace martsync::cli
