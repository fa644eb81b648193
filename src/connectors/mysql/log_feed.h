#pragma once

#include "connectors/change_feed.h"

namespace martsync::mysql {

/// The binary log, which is only read.
std::unique_ptr<ChangeFeed> open_log_feed(const FeedOptions& options);

}  // namespace martsync::mysql
