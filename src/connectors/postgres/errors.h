#pragma once

#include <libpq-fe.h>

#include <string>

#include "data/url.h"
#include "martsync/error.h"

/// The one place that decides what a PostgreSQL error means, and whether a retry can help.
namespace martsync::postgres {

Error statement_error(const PGresult* result, const Url& url);

/// `message` is libpq's, in its verbose form, which is the only one with an SQLSTATE.
Error connection_error(const std::string& message, const Url& url);

Error lost_connection(const std::string& why, const Url& url);

}  // namespace martsync::postgres
