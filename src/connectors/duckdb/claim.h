#pragma once

#include <string>

#include "data/url.h"

namespace martsync::duckdb {

/// The right of one part of this process to have a database's file open.
///
/// DuckDB's own lock keeps out only other processes, and a second instance here would damage the
/// file. So a writer's claim is refused beside any other, and a reader's beside a writer's.
class Claim {
 public:
  Claim(const Url& url, bool writes);
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

 private:
  std::string path_;
};

}  // namespace martsync::duckdb
