#pragma once

#include <sql.h>
#include <sqlext.h>

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "martsync/cancellation.h"
#include "martsync/error.h"
#include "martsync/text_table.h"

namespace martsync::odbc {

template <SQLSMALLINT HandleType>
struct FreeHandle {
  void operator()(SQLHANDLE handle) const { SQLFreeHandle(HandleType, handle); }
};
template <SQLSMALLINT HandleType>
using OwnedHandle = std::unique_ptr<void, FreeHandle<HandleType>>;

/// A number in the place of a pointer, as ODBC takes its attributes.
inline SQLPOINTER as_attribute(SQLULEN number) {
  return reinterpret_cast<SQLPOINTER>(number);  // NOLINT(performance-no-int-to-ptr)
}

/// The names in the driver manager's odbcinst.ini.
std::vector<std::string> installed_drivers();

struct ConnectionOptions {
  std::string text;                  ///< The connection string.
  std::string shown;                 ///< What messages call the database.
  std::vector<std::string> secrets;  ///< Struck from whatever the driver says.
  const Cancellation& cancellation;
  std::chrono::seconds login_timeout;
  std::chrono::seconds timeout;  ///< For each answer; 0 for no limit.
  /// Every driver has the functions for 8-bit text, but some take that for Latin-1.
  bool wide_login = false;
  /// Set before connecting.
  std::vector<std::pair<SQLINTEGER, SQLULEN>> attributes{};
  /// Adds to an error what the engine's own number for it means.
  std::function<void(Error&, SQLINTEGER)> explain{};
};

/// One connection, in autocommit mode until `begin`, for one thread at a time.
class Connection {
 public:
  /// While one lives, a request to stop the run cancels what its statement is waiting for.
  class Waiting {
   public:
    Waiting(Connection& connection, SQLHSTMT statement);
    Waiting(const Waiting&) = delete;
    Waiting& operator=(const Waiting&) = delete;
    ~Waiting();

   private:
    Connection& connection_;
  };

  explicit Connection(ConnectionOptions options);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  [[nodiscard]] SQLHDBC handle() const { return handle_.get(); }
  [[nodiscard]] const ConnectionOptions& options() const { return options_; }
  [[nodiscard]] bool usable() const { return !lost_; }
  void give_up() { lost_ = true; }

  /// Whether text travels as UTF-16. Where not, the driver must speak UTF-8.
  [[nodiscard]] bool wide() const { return wide_; }
  void speak_utf8() { wide_ = false; }

  /// SQLGetInfo. Each is empty or 0 where the driver does not say.
  [[nodiscard]] std::string info_text(SQLUSMALLINT what) const;
  [[nodiscard]] SQLUINTEGER info_bits(SQLUSMALLINT what) const;

  /// Runs one statement or several; returns how many rows the last one changed.
  std::int64_t execute(const std::string& sql);
  /// The first result that has columns.
  TextTable fetch(const std::string& sql);
  /// Its first value, or an empty text.
  std::string fetch_value(const std::string& sql);

  /// Leaves autocommit mode; `isolation` is an SQL_TXN constant, or 0 for the driver's own.
  void begin(SQLUINTEGER isolation);
  /// Ends the transaction that ODBC knows of. The next statement starts another.
  void roll_back();

  /// Whether a statement has failed or was left unfinished since the last call.
  bool take_disturbance() { return std::exchange(disturbed_, false); }
  void note_disturbance() { disturbed_ = true; }

  /// Throws what the handle has to say unless `status` is a success.
  void check(SQLRETURN status, SQLSMALLINT type, SQLHANDLE about);
  void check(SQLRETURN status) { check(status, SQL_HANDLE_DBC, handle()); }

 private:
  [[nodiscard]] Error diagnose(SQLSMALLINT type, SQLHANDLE about, bool connecting) const;
  void watch(const std::stop_token& stop);

  ConnectionOptions options_;
  OwnedHandle<SQL_HANDLE_ENV> environment_;
  OwnedHandle<SQL_HANDLE_DBC> handle_;
  bool wide_ = true;
  bool lost_ = false;
  bool in_transaction_ = false;
  bool disturbed_ = false;
  std::mutex mutex_;
  SQLHSTMT waiting_ = nullptr;
  std::jthread watcher_;
};

}  // namespace martsync::odbc
