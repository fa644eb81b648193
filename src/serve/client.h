#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "martsync/results.h"
#include "run/shared_warehouse.h"
#include "serve/address.h"

namespace martsync {

/// Posts to a running `serve`, with its token, and passes on the answer as it arrives. Throws the
/// error that an answer other than 200 holds.
void post_to_serve(const ServeAddress& address, const std::string& path, const std::string& body,
                   const Cancellation& cancellation,
                   const std::function<void(std::string_view)>& receive);

/// Has a running `serve` apply these rows to a push table.
Report<TableResult> push_to_serve(const ServeAddress& address, const std::string& name,
                                  const std::string& rows, const std::string& file_name,
                                  const Cancellation& cancellation);

/// How to read the project's warehouse through the `serve` that holds it; empty if none does.
SharedWarehouse::Ask find_holder(const ProjectSettings& project, const Cancellation& cancellation);

}  // namespace martsync
