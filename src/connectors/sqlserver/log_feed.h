#pragma once

#include "connectors/change_feed.h"

namespace martsync::sqlserver {

/// Change Tracking or change data capture, whichever a table has. Both are only read.
std::unique_ptr<ChangeFeed> open_log_feed(const FeedOptions& options);

}  // namespace martsync::sqlserver
