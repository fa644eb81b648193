#pragma once

#include "connectors/change_feed.h"

namespace martsync::postgres {

std::unique_ptr<ChangeFeed> open_log_feed(const FeedOptions& options);

}  // namespace martsync::postgres
