#pragma once

#include "connectors/change_feed.h"

namespace martsync::sqlserver {

std::unique_ptr<ChangeFeed> open_trigger_feed(const FeedOptions& options);

}  // namespace martsync::sqlserver
