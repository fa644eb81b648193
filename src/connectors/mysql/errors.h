#pragma once

#include <string>

#include "martsync/error.h"

namespace martsync::mysql {

/// `number` is the server's or the client library's, and `server` is the URL as it may be shown.
Error statement_error(unsigned number, const std::string& message, const std::string& server);
Error connection_error(unsigned number, const std::string& message, const std::string& server);

}  // namespace martsync::mysql
