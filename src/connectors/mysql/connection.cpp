#include "connectors/mysql/connection.h"

#include <dlfcn.h>
#include <errmsg.h>
#include <fmt/format.h>
#include <mysql.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "connectors/mysql/errors.h"
#include "data/tuning.h"

namespace martsync::mysql {
namespace {

/// The library gives its wait function no argument of ours, so this says whom a thread waits for.
thread_local const Cancellation* waiting_for = nullptr;

int wait_for_socket(my_socket socket, my_bool to_read, int milliseconds) {
  constexpr int step = 100;
  pollfd watched{socket, static_cast<short>(to_read != 0 ? POLLIN : POLLOUT), 0};
  for (int waited = 0; milliseconds <= 0 || waited < milliseconds; waited += step) {
    if (waiting_for != nullptr && waiting_for->requested()) {
      break;
    }
    if (const int ready = poll(&watched, 1, step); ready > 0 || (ready < 0 && errno != EINTR)) {
      return ready;
    }
  }
  errno = ETIMEDOUT;
  return 0;
}

MYSQL* new_handle() {
  // The library would start itself, but not safely on two threads at once.
  static const bool started = mysql_library_init(0, nullptr, nullptr) == 0;
  MYSQL* handle = started ? mysql_init(nullptr) : nullptr;
  if (handle == nullptr) {
    throw Error("MariaDB's client library did not start");
  }
  return handle;
}

const char* or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

/// Keeps the modes that say how the user's own SQL is read, and none that alters a value.
std::string modes_to_use(const std::string& servers) {
  std::string modes = "ALLOW_INVALID_DATES";
  for (const char* mode : {"ANSI_QUOTES", "PIPES_AS_CONCAT", "NO_BACKSLASH_ESCAPES", "IGNORE_SPACE",
                           "HIGH_NOT_PRECEDENCE", "NO_UNSIGNED_SUBTRACTION"}) {
    modes += !servers.contains(mode) ? "" : std::string(",") + mode;
  }
  return modes;
}

/// The login plugins that lie beside the client library, as in a wheel; else it knows where they
/// are.
std::string plugin_folder() {
  Dl_info library{};
  std::error_code none;
  if (dladdr(mysql_get_client_info(), &library) == 0) {
    return "";
  }
  const auto folder = std::filesystem::path(library.dli_fname).replace_filename("mariadb-plugins");
  return std::filesystem::is_directory(folder, none) ? folder.string() : "";
}

}  // namespace

Connection::Connection(const ConnectionOptions& options)
    : options_(options), handle_(new_handle(), mysql_close) {
  connect();
  set_up_session();
}

Connection::~Connection() { expect_to_wait(); }

void Connection::connect() {
  using Tls = Settings::Tls;
  const Settings& settings = options_.settings;
  MYSQL* mysql = handle();
  const auto set = [&](mysql_option option, auto value) { mysql_optionsv(mysql, option, &value); };
  const auto silence = static_cast<unsigned>(std::clamp<std::int64_t>(
      std::chrono::ceil<std::chrono::seconds>(options_.timeout).count(), 1, 2'000'000));
  mysql_optionsv(mysql, MARIADB_OPT_IO_WAIT, wait_for_socket);
  mysql_optionsv(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_optionsv(mysql, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "martsync");
  if (const std::string folder = plugin_folder(); !folder.empty()) {
    mysql_optionsv(mysql, MYSQL_PLUGIN_DIR, folder.c_str());
  }
  set(MYSQL_OPT_CONNECT_TIMEOUT, std::min(silence, 15U));
  set(MYSQL_OPT_READ_TIMEOUT, silence);
  set(MYSQL_OPT_WRITE_TIMEOUT, silence);
  set(MYSQL_OPT_LOCAL_INFILE, 0U);  // Or the server could ask for any file of this machine.
  set(MYSQL_OPT_PROTOCOL, settings.socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET);
  if (settings.tls != Tls::Disable) {
    mysql_ssl_set(mysql, or_null(settings.key_file), or_null(settings.certificate_file),
                  or_null(settings.authority_file), nullptr, nullptr);
  }
  set(MYSQL_OPT_SSL_ENFORCE, static_cast<my_bool>(settings.tls != Tls::Disable));
  set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, static_cast<my_bool>(settings.tls == Tls::VerifyFull));

  if (mysql_real_connect(mysql, settings.host.c_str(), or_null(settings.user),
                         settings.password.c_str(), settings.database.c_str(), settings.port,
                         or_null(settings.socket), 0) == nullptr) {
    options_.cancellation.check();
    throw connection_error(mysql_errno(mysql), mysql_error(mysql), settings.shown);
  }
  // Unless it verifies, the library goes on in the clear with a server that offers no TLS.
  if (settings.tls >= Tls::Require && mysql_get_ssl_cipher(mysql) == nullptr) {
    throw connection_error(CR_SSL_CONNECTION_ERROR, "the server does not offer TLS",
                           settings.shown);
  }
}

void Connection::set_up_session() {
  if (version() < (is_mariadb() ? 100300 : 80000)) {
    throw Error(options_.settings.shown + " is " + description() +
                "; martsync needs MySQL 8.0, MariaDB 10.3 or later");
  }
  // Limits that are meant for queries would cut a copy short, and sql_select_limit without a word.
  constexpr const char* unlimited =
      "sql_select_limit = 18446744073709551615, sql_big_selects = 1, wait_timeout = 2000000, "
      "net_write_timeout = 2000000";
  execute(fmt::format(
      "set names utf8mb4, character_set_results = null, time_zone = '+00:00', sql_mode = '{}', "
      "sql_auto_is_null = 0, sql_quote_show_create = 1, autocommit = 1, "
      "lock_wait_timeout = {}, {}, {}",
      modes_to_use(fetch("select cast(@@sql_mode as binary)").at(0).at(0).value_or("")),
      lock_wait().count(), unlimited,
      is_mariadb() ? "max_statement_time = 0, idle_transaction_timeout = 0, "
                     "idle_readonly_transaction_timeout = 0"
                   : "max_execution_time = 0, information_schema_stats_expiry = 0"));
  execute("set session transaction isolation level repeatable read, read only");
}

TextTable Connection::fetch(const std::string& sql) {
  if (mysql_real_query(handle(), sql.data(), sql.size()) != 0) {
    fail();
  }
  const std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> result(mysql_store_result(handle()),
                                                                mysql_free_result);
  if (!result && mysql_field_count(handle()) > 0) {
    fail();
  }
  TextTable table;
  while (MYSQL_ROW cells = result ? mysql_fetch_row(result.get()) : nullptr) {
    const unsigned long* lengths = mysql_fetch_lengths(result.get());
    TextRow& row = table.emplace_back(mysql_num_fields(result.get()));
    for (std::size_t index = 0; index < row.size(); ++index) {
      if (cells[index] != nullptr) {
        row[index].emplace(cells[index], lengths[index]);
      }
    }
  }
  return table;
}

bool Connection::is_mariadb() const { return mariadb_connection(handle_.get()) != 0; }

unsigned long Connection::version() const { return mysql_get_server_version(handle_.get()); }

std::string Connection::description() const {
  return fmt::format("{} {}.{}.{}, as {}, {} TLS", is_mariadb() ? "MariaDB" : "MySQL",
                     version() / 10000, version() / 100 % 100, version() % 100, handle_->user,
                     mysql_get_ssl_cipher(handle_.get()) == nullptr ? "without" : "with");
}

MYSQL* Connection::handle() {
  expect_to_wait();
  return handle_.get();
}

void Connection::expect_to_wait() { waiting_for = &options_.cancellation; }

void Connection::fail(unsigned number, const char* message) {
  const Error error =
      statement_error(number != 0 ? number : mysql_errno(handle_.get()),
                      number != 0 ? message : mysql_error(handle_.get()), options_.settings.shown);
  broken_ |= error.spreads;
  options_.cancellation.check();
  throw Error(error);
}

void Connection::abandon() noexcept {
  broken_ = true;
  mariadb_cancel(handle_.get());
}

}  // namespace martsync::mysql
