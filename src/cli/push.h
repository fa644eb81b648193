#pragma once

#include "cli/invocation.h"

namespace martsync::cli {

/// Pushes the file or standard input, through `serve` if that holds the warehouse.
Report<TableResult> run_push(const Invocation& call);

}  // namespace martsync::cli
