#pragma once

#include "cli/invocation.h"

namespace martsync::cli {

/// Writes the data dictionary. False if a source's comments had to be left out.
bool run_docs(const Invocation& call);

}  // namespace martsync::cli
