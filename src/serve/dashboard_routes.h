#pragma once

#include "serve/http_server.h"
#include "serve/service.h"

namespace martsync {

/// The dashboard's files and the JSON behind them, `/healthz`, `/livez` and `/metrics`.
void add_dashboard_routes(HttpServer& server, Service& service);

}  // namespace martsync
