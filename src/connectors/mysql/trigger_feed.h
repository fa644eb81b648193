#pragma once

#include "connectors/change_feed.h"

namespace martsync::mysql {

std::unique_ptr<ChangeFeed> open_trigger_feed(const FeedOptions& options);

}  // namespace martsync::mysql
