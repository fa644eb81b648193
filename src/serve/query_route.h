#pragma once

#include "serve/http_server.h"
#include "serve/service.h"

namespace martsync {

/// `POST /api/query`: the body is one statement, and the answer is JSON Lines. First comes
/// `{"columns": [{"name", "form"}]}`, then an array of texts and nulls for each row, and last
/// `{"ok": true}` or an error. With `?format=parquet` the answer is a Parquet file.
void add_query_route(HttpServer& server, Service& service);

}  // namespace martsync
