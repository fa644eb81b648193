#include "connectors/registry.h"

#include "connectors/change_feed.h"
#include "connectors/custom/source.h"
#include "connectors/duckdb/source.h"
#include "connectors/duckdb/warehouse.h"
#include "connectors/files/source.h"
#include "connectors/mysql/log_feed.h"
#include "connectors/mysql/source.h"
#include "connectors/mysql/trigger_feed.h"
#include "connectors/odbc/source.h"
#include "connectors/postgres/log_feed.h"
#include "connectors/postgres/source.h"
#include "connectors/postgres/trigger_feed.h"
#include "connectors/postgres/warehouse.h"
#include "connectors/sqlite/source.h"
#include "connectors/sqlite/trigger_feed.h"
#include "connectors/sqlserver/log_feed.h"
#include "connectors/sqlserver/source.h"
#include "connectors/sqlserver/trigger_feed.h"
#include "connectors/sqlserver/warehouse.h"

namespace martsync {

std::unique_ptr<Source> open_source(const SourceOptions& options) {
  if (options.url.scheme == "postgres") {
    return postgres::open_source(options);
  }
  if (options.url.scheme == "mysql") {
    return mysql::open_source(options);
  }
  if (options.url.scheme == "sqlserver") {
    return sqlserver::open_source(options);
  }
  if (options.url.scheme == "odbc") {
    return odbc::open_source(options);
  }
  if (options.url.scheme == "sqlite") {
    return sqlite::open_source(options);
  }
  if (options.url.scheme == "duckdb") {
    return duckdb::open_source(options);
  }
  if (options.url.scheme == "custom") {
    return open_custom_source(options.provided, options.cancellation);
  }
  if (options.url.scheme == "file") {
    return files::open_source(options);
  }
  throw Error::usage(options.url.shown + " cannot be a source",
                     "Use PostgreSQL, MySQL, MariaDB, SQLite, DuckDB or files.");
}

std::unique_ptr<ChangeFeed> open_feed(const FeedOptions& options) {
  const std::string& scheme = options.source.url.scheme;
  const bool log = options.method == FeedOptions::Method::Log;
  if (scheme == "postgres") {
    return log ? postgres::open_log_feed(options) : postgres::open_trigger_feed(options);
  }
  if (scheme == "mysql") {
    return log ? mysql::open_log_feed(options) : mysql::open_trigger_feed(options);
  }
  if (scheme == "sqlserver") {
    return log ? sqlserver::open_log_feed(options) : sqlserver::open_trigger_feed(options);
  }
  if (scheme == "sqlite" && !log) {
    return sqlite::open_trigger_feed(options);
  }
  return nullptr;
}

std::unique_ptr<Warehouse> open_warehouse(const WarehouseOptions& options) {
  if (options.url.scheme == "sqlserver") {
    return sqlserver::open_warehouse(options);
  }
  if (options.staging.contains('.')) {
    throw Error::usage("only SQL Server can have its staging in another database",
                       "Give staging the name of a schema.");
  }
  if (options.url.scheme == "postgres") {
    return postgres::open_warehouse(options);
  }
  if (options.url.scheme == "duckdb") {
    return duckdb::open_warehouse(options);
  }
  throw Error::usage(options.url.shown + " cannot be a warehouse",
                     "Use DuckDB, PostgreSQL or SQL Server.");
}

std::unique_ptr<Warehouse> open_as_guest(const WarehouseOptions& options,
                                         std::function<void(const GuestQuery&)> ask) {
  return duckdb::open_warehouse(options, std::move(ask));
}

}  // namespace martsync
