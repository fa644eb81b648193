#include "connectors/duckdb/claim.h"

#include <filesystem>
#include <map>
#include <mutex>

#include "martsync/error.h"

namespace martsync::duckdb {
namespace {

// They belong to the process, as the lock that they stand in for does.
std::mutex claims_mutex;
std::multimap<std::string, bool> claims;

}  // namespace

Claim::Claim(const Url& url, bool writes) {
  std::error_code unreachable;
  path_ = std::filesystem::weakly_canonical(url.address, unreachable);
  const std::scoped_lock lock(claims_mutex);
  if (const auto other = claims.find(path_); other != claims.end() && (writes || other->second)) {
    Error in_use(url.shown + " is in use by another project in this process",
                 "A DuckDB file has one owner at a time.");
    in_use.code = "locked";
    throw in_use;
  }
  claims.emplace(path_, writes);
}

Claim::~Claim() {
  const std::scoped_lock lock(claims_mutex);
  claims.erase(claims.find(path_));
}

}  // namespace martsync::duckdb
