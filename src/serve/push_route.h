#pragma once

#include "serve/http_server.h"
#include "serve/writer.h"

namespace martsync {

/// `POST /api/push/NAME`. It answers 200 only once the rows are committed.
void add_push_route(HttpServer& server, Writer& writer);

}  // namespace martsync
