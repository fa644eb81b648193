#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "engine/database.h"
#include "martsync/text_table.h"

namespace martsync::engine {

/// A connection to the in-process engine, for one thread at a time. Where a statement reads a
/// Feed, pass that too: a failure of its rows is then thrown as it was.
class Connection {
 public:
  explicit Connection(Database& database);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// Runs one statement or several; returns how many rows the last one changed.
  std::int64_t execute(const std::string& sql, const Feed* feed = nullptr);

  /// Runs statements one by one, and throws at one that would begin or end a transaction.
  void execute_within(const std::string& sql);

  /// The whole result of a SELECT.
  TextTable fetch(const std::string& select);

  /// The result of a SELECT, as it is computed. The connection is busy until the stream is
  /// destroyed.
  std::unique_ptr<Rows> read(const std::string& select, const Feed* feed = nullptr);

  /// Runs one statement of any kind and gives its result to `sink`.
  void print(const std::string& sql, TextSink& sink);

  /// The name and type of each column of a SELECT.
  TextTable describe(const std::string& select);

  [[nodiscard]] duckdb_connection handle() const { return handle_.get(); }

 private:
  class Stream;
  using Result = Handle<duckdb_result, duckdb_destroy_result>;
  using Prepared = Handle<duckdb_prepared_statement, duckdb_destroy_prepare>;

  Prepared prepare(const std::string& sql);
  /// Throws the error of `result`, if it has one.
  void check(Result& result, const Feed* feed);

  Database& database_;
  Handle<duckdb_connection, duckdb_disconnect> handle_;
};

}  // namespace martsync::engine
