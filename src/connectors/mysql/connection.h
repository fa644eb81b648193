#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "connectors/mysql/settings.h"
#include "martsync/cancellation.h"
#include "martsync/text_table.h"

struct st_mysql;

namespace martsync::mysql {

struct ConnectionOptions {
  Settings settings;
  const Cancellation& cancellation;
  std::chrono::milliseconds timeout;  ///< The longest that the server may be silent.
};

/// A session that can only read, in UTC, and that gets text in the character set that it is stored
/// in. For one thread at a time.
class Connection {
 public:
  explicit Connection(const ConnectionOptions& options);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// Runs one statement in the text protocol.
  TextTable fetch(const std::string& sql);
  void execute(const std::string& sql) { fetch(sql); }

  [[nodiscard]] bool usable() const { return !broken_; }
  [[nodiscard]] bool is_mariadb() const;
  /// 101119 for 10.11.19.
  [[nodiscard]] unsigned long version() const;
  [[nodiscard]] std::string description() const;

  /// For a call that may wait for the server. It implies `expect_to_wait`.
  st_mysql* handle();
  /// Lets the run's cancellation cut short this thread's next waits for the server.
  void expect_to_wait();
  void check_cancellation() const { options_.cancellation.check(); }
  /// Throws for a call that failed. With no `number`, the connection has the error.
  [[noreturn]] void fail(unsigned number = 0, const char* message = "");
  /// Hangs up, so that rows still to come need not be waited for.
  void abandon() noexcept;

 private:
  void connect();
  void set_up_session();

  ConnectionOptions options_;
  std::unique_ptr<st_mysql, void (*)(st_mysql*)> handle_;
  bool broken_ = false;
};

}  // namespace martsync::mysql
