#pragma once

#include <duckdb.h>

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "data/handle.h"
#include "data/scan.h"
#include "martsync/cancellation.h"

/// DuckDB inside this process: the embedded warehouse, and the engine for masks and files.
namespace martsync::engine {

class Feed;

/// One instance, which starts empty and in memory. It loads no extension from outside, and spills
/// nothing until it is given a folder. Its SQL has more functions: `martsync_hash(a, b, ...)`,
/// 128 bits of hash_rows; `martsync_average(sum, count)`; and the table function behind Feed.
class Database {
 public:
  using Function = std::function<void(const Batch& arguments, Vector& result)>;

  explicit Database(const Cancellation& cancellation);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database() = default;

  /// Adds a scalar function of any arguments, NULLs included.
  void add_function(const std::string& name, duckdb_type result, Function function);

  /// Sets how much DuckDB keeps in memory, if that is more than it may keep now. The limit also
  /// doubles whenever a statement runs out of memory, which then fails with Retry::Now.
  void allow_memory(std::size_t bytes);

 private:
  friend class Connection;
  friend class Feed;

  /// False if the limit is all of the machine's memory already.
  bool double_memory();
  void interrupt_on_cancellation(const std::stop_token& stop);

  const Cancellation& cancellation_;
  Handle<duckdb_database, duckdb_close> handle_;
  std::atomic<std::size_t> memory_limit_;
  std::mutex mutex_;
  std::set<duckdb_connection> connections_;
  std::map<std::uint64_t, Feed*> feeds_;
  std::uint64_t feeds_made_ = 0;
  std::jthread watcher_;
};

/// Shows a stream of rows to SQL, as a table that one statement can read once.
class Feed {
 public:
  Feed(Database& database, Columns columns, Rows& rows);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed();

  /// What to write after FROM.
  [[nodiscard]] std::string sql() const;
  /// Throws what the stream threw, which DuckDB reports only as text.
  void rethrow_failure() const;

 private:
  friend class Database;
  static void add_table_function(Database& database, duckdb_connection connection);

  Database& database_;
  Columns columns_;
  Rows& rows_;
  std::uint64_t id_;
  std::exception_ptr failure_;
};

}  // namespace martsync::engine
