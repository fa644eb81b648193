#include "connectors/odbc/connection.h"

#include <algorithm>
#include <array>

#include "connectors/odbc/statement.h"
#include "connectors/odbc/unicode.h"
#include "connectors/sqlstate.h"
#include "data/sql_text.h"

namespace martsync::odbc {
namespace {

constexpr std::array<SqlstateMeaning, 5> meanings{{
    {"08001", true, "Check the host and the port, and that the server is running."},
    {"28", false, "Check the user and the password."},
    {"57P05", true, ""},  // The session was ended for being idle.
    {"HYT0", true, "The server said nothing for too long; timeout sets a source's limit."},
    {"IM002", false, "odbcinst -q -s lists the data sources, and odbcinst -q -d the drivers."},
}};

OwnedHandle<SQL_HANDLE_ENV> new_environment() {
  SQLHANDLE handle = nullptr;
  if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_ENV, nullptr, &handle))) {
    throw Error("the ODBC driver manager did not start");
  }
  SQLSetEnvAttr(handle, SQL_ATTR_ODBC_VERSION, as_attribute(SQL_OV_ODBC3), 0);
  return OwnedHandle<SQL_HANDLE_ENV>(handle);
}

/// Without the `[vendor][driver]` at its start, on one line.
std::string tidied(std::string message, const std::vector<std::string>& secrets) {
  for (const std::string& secret : secrets) {
    for (std::size_t at = 0;
         !secret.empty() && (at = message.find(secret, at)) != std::string::npos; at += 3) {
      message.replace(at, secret.size(), "***");
    }
  }
  while (message.starts_with('[') && message.contains(']')) {
    message.erase(0, message.find(']') + 1);
  }
  message.resize(std::min(message.size(), message.find('\n')));
  message.erase(message.find_last_not_of(" .;") + 1);
  return message;
}

}  // namespace

std::vector<std::string> installed_drivers() {
  const OwnedHandle<SQL_HANDLE_ENV> environment = new_environment();
  std::vector<std::string> names;
  std::array<SQLCHAR, 256> name{};
  std::array<SQLCHAR, 1024> settings{};
  SQLSMALLINT length = 0;
  while (SQL_SUCCEEDED(SQLDrivers(environment.get(), SQL_FETCH_NEXT, name.data(), name.size(),
                                  &length, settings.data(), settings.size(), &length))) {
    names.emplace_back(reinterpret_cast<const char*>(name.data()));
  }
  return names;
}

Connection::Waiting::Waiting(Connection& connection, SQLHSTMT statement) : connection_(connection) {
  connection.options_.cancellation.check();
  const std::scoped_lock lock(connection.mutex_);
  connection.waiting_ = statement;
}

Connection::Waiting::~Waiting() {
  const std::scoped_lock lock(connection_.mutex_);
  connection_.waiting_ = nullptr;
}

Connection::Connection(ConnectionOptions options)
    : options_(std::move(options)), environment_(new_environment()) {
  options_.cancellation.check();
  SQLHANDLE made = nullptr;
  check(SQLAllocHandle(SQL_HANDLE_DBC, environment_.get(), &made), SQL_HANDLE_ENV,
        environment_.get());
  handle_.reset(made);
  SQLSetConnectAttr(made, SQL_ATTR_LOGIN_TIMEOUT, as_attribute(options_.login_timeout.count()), 0);
  for (const auto& [attribute, value] : options_.attributes) {
    SQLSetConnectAttr(made, attribute, as_attribute(value), SQL_IS_INTEGER);
  }
  std::u16string wide_text = to_utf16(options_.text);
  const SQLRETURN status =
      options_.wide_login
          ? SQLDriverConnectW(made, nullptr, reinterpret_cast<SQLWCHAR*>(wide_text.data()), SQL_NTS,
                              nullptr, 0, nullptr, SQL_DRIVER_NOPROMPT)
          : SQLDriverConnect(made, nullptr, reinterpret_cast<SQLCHAR*>(options_.text.data()),
                             SQL_NTS, nullptr, 0, nullptr, SQL_DRIVER_NOPROMPT);
  if (!SQL_SUCCEEDED(status)) {
    throw diagnose(SQL_HANDLE_DBC, made, true).about("cannot connect to " + options_.shown);
  }
  watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

Connection::~Connection() {
  watcher_ = {};
  if (in_transaction_) {
    SQLEndTran(SQL_HANDLE_DBC, handle(), SQL_ROLLBACK);
  }
  SQLDisconnect(handle());
}

/// ODBC's calls block, and SQLCancel from another thread is the one way to end them.
void Connection::watch(const std::stop_token& stop) {
  std::condition_variable_any never;
  std::unique_lock lock(mutex_);
  while (!never.wait_for(lock, stop, std::chrono::milliseconds(200),
                         [&] { return stop.stop_requested(); })) {
    if (waiting_ != nullptr && options_.cancellation.requested()) {
      SQLCancel(waiting_);
    }
  }
}

std::string Connection::info_text(SQLUSMALLINT what) const {
  std::array<char, 512> text{};
  SQLSMALLINT length = 0;
  SQLGetInfo(handle(), what, text.data(), text.size() - 1, &length);
  return text.data();
}

SQLUINTEGER Connection::info_bits(SQLUSMALLINT what) const {
  SQLUINTEGER bits = 0;
  SQLGetInfo(handle(), what, &bits, sizeof bits, nullptr);
  return bits;
}

std::int64_t Connection::execute(const std::string& sql) {
  Statement statement(*this);
  statement.execute(sql);
  return statement.finish();
}

TextTable Connection::fetch(const std::string& sql) {
  Statement statement(*this);
  statement.execute(sql);
  return statement.all_rows();
}

std::string Connection::fetch_value(const std::string& sql) {
  const TextTable rows = fetch(sql);
  return rows.empty() ? "" : rows[0].at(0).value_or("");
}

void Connection::begin(SQLUINTEGER isolation) {
  if (isolation != 0) {
    check(SQLSetConnectAttr(handle(), SQL_ATTR_TXN_ISOLATION, as_attribute(isolation), 0));
  }
  check(SQLSetConnectAttr(handle(), SQL_ATTR_AUTOCOMMIT, as_attribute(SQL_AUTOCOMMIT_OFF), 0));
  in_transaction_ = true;
}

void Connection::roll_back() { check(SQLEndTran(SQL_HANDLE_DBC, handle(), SQL_ROLLBACK)); }

void Connection::check(SQLRETURN status, SQLSMALLINT type, SQLHANDLE about) {
  if (SQL_SUCCEEDED(status) || status == SQL_NO_DATA) {
    return;
  }
  disturbed_ = true;
  options_.cancellation.check();
  Error error = diagnose(type, about, false);
  SQLUINTEGER dead = SQL_CD_FALSE;
  SQLGetConnectAttr(handle(), SQL_ATTR_CONNECTION_DEAD, &dead, 0, nullptr);
  if (dead == SQL_CD_TRUE || error.code.starts_with("08") || error.code.starts_with("HYT0")) {
    lost_ = true;
    error = error.about("lost the connection to " + options_.shown);
    error.retry = Error::Retry::Later;
    error.quotes_values = false;
    error.spreads = true;
  }
  throw Error(error);
}

Error Connection::diagnose(SQLSMALLINT type, SQLHANDLE about, bool connecting) const {
  Error error("");
  error.spreads = connecting;
  std::vector<std::string> messages;
  std::vector<SQLINTEGER> numbers;
  for (SQLSMALLINT record = 1;; ++record) {
    std::array<SQLCHAR, SQL_SQLSTATE_SIZE + 1> state{};
    std::array<SQLCHAR, 2048> text{};
    SQLINTEGER number = 0;
    SQLSMALLINT length = 0;
    if (!SQL_SUCCEEDED(SQLGetDiagRec(type, about, record, state.data(), &number, text.data(),
                                     text.size(), &length))) {
      break;
    }
    const std::string code = reinterpret_cast<const char*>(state.data());
    // Class 01 is for warnings, but unixODBC reports a driver that it cannot load in it.
    if (code.starts_with("01") && !messages.empty() && !connecting) {
      continue;
    }
    const std::string message =
        tidied(reinterpret_cast<const char*>(text.data()), options_.secrets);
    if (messages.size() < 3 && !std::ranges::contains(messages, message)) {
      messages.push_back(message);
    }
    numbers.push_back(number);
    if (error.code.empty() || error.code.starts_with("01") || code.starts_with("28")) {
      error.code = code;
    }
  }
  error.message =
      messages.empty() ? "the ODBC driver failed and gave no reason" : join(messages, "; ");
  // Drivers differ in how they class bad data, so only a missing table or column is surely not.
  error.quotes_values =
      !connecting && !error.code.starts_with("42S") && !error.code.starts_with("40");
  // Some drivers give a refused login the code of an unreachable server.
  if (connecting &&
      (error.message.contains("password") || error.message.contains("authentication") ||
       error.message.contains("Login failed"))) {
    error.code = "28000";
  } else if (error.message.contains("Can't open lib")) {
    error.code = "IM002";
  }
  explain_sqlstate(error, meanings);
  for (const SQLINTEGER number : numbers) {
    if (options_.explain) {
      options_.explain(error, number);
    }
  }
  return error;
}

}  // namespace martsync::odbc
