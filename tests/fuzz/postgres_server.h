#pragma once

#include "connectors/postgres/connection.h"
#include "judge.h"

/// Stands in for connection.cpp and log_stream.cpp, with a server that sends the script.
namespace martsync::fuzz {

postgres::ConnectionOptions postgres_options();

/// One to four columns, of any types. The `id` of each is the OID of its type.
Columns postgres_columns(Input& input);

/// A value behind its length.
std::string framed(std::string_view value);

}  // namespace martsync::fuzz
