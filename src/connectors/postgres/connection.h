#pragma once

#include <libpq-fe.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/url.h"
#include "martsync/cancellation.h"
#include "martsync/error.h"
#include "martsync/text_table.h"

namespace martsync::postgres {

struct ResultCloser {
  void operator()(PGresult* result) const { PQclear(result); }
};
using Result = std::unique_ptr<PGresult, ResultCloser>;

struct ConnectionOptions {
  Url url;
  const Cancellation& cancellation;
  /// The longest that the server may be silent.
  std::chrono::milliseconds timeout;
  /// Asked after each such silence whether the backend with this id is still at work.
  std::function<bool(int)> still_working{};
  bool replication = false;  ///< It also takes the commands of logical replication.
};

/// What every connection sets. A role's own timeouts are meant for its queries, not for a copy of a
/// whole table.
inline constexpr std::array pinned_settings{"datestyle = 'ISO, YMD'",
                                            "intervalstyle = postgres",
                                            "timezone = 'UTC'",
                                            "extra_float_digits = 3",
                                            "bytea_output = hex",
                                            "standard_conforming_strings = on",
                                            "xmloption = content",
                                            "array_nulls = on",
                                            "statement_timeout = 0",
                                            "idle_in_transaction_session_timeout = 0",
                                            "jit = off"};

/// A value in its type's binary form.
struct Parameter {
  Oid type;
  std::string bytes;
};

/// One connection, for one thread at a time. No call waits past a cancellation or the timeout.
/// Every connection has the same settings for how values are spelled.
class Connection {
 public:
  explicit Connection(ConnectionOptions options);

  /// Runs one statement or several. Returns the last result that has columns, else the last.
  Result execute(const std::string& sql);
  TextTable fetch(const std::string& sql);
  /// The rows of each of these queries, for one round trip.
  std::vector<TextTable> fetch_each(const std::vector<std::string>& selects);
  /// Runs one statement and calls `each` for its result, a row at a time.
  void stream(const std::string& sql, const std::function<void(const PGresult*)>& each);

  /// The same with parameters, each row as binary COPY would send it. The connection stays usable
  /// if `each` throws.
  void stream_binary(const std::string& sql, const std::vector<Parameter>& parameters,
                     const std::function<void(std::string)>& each);

  /// Runs one statement with parameters; returns how many rows it changed.
  std::int64_t execute_with(const std::string& sql, const std::vector<Parameter>& parameters);

  /// Runs statements up to a COPY among them.
  void start_copy(const std::string& sql);
  /// The next message of a COPY TO, valid until the next call; empty at the end.
  std::string_view receive();
  /// The same for a stream of replication, which has no end; empty if none has arrived.
  std::string_view receive_arrived();
  void send(std::string_view bytes);
  /// Ends a COPY and runs the statements after it; returns the server's count of its rows.
  std::int64_t finish_copy();
  /// Ends a COPY that is not wanted any more, leaving its transaction failed or ended.
  void abandon_copy() noexcept;

  [[nodiscard]] bool usable() const { return !broken_ && PQstatus(handle_.get()) == CONNECTION_OK; }
  [[nodiscard]] bool in_transaction() const {
    return PQtransactionStatus(handle_.get()) != PQTRANS_IDLE;
  }
  [[nodiscard]] int socket() const { return PQsocket(handle_.get()); }
  /// 150004 for 15.4.
  [[nodiscard]] int version() const { return PQserverVersion(handle_.get()); }
  [[nodiscard]] std::string description() const;
  /// How many notices and warnings the server has sent.
  [[nodiscard]] std::size_t notices() const { return *notices_; }

 private:
  enum class Copy : std::uint8_t { None, In, Out };
  struct Closer {
    void operator()(PGconn* handle) const { PQfinish(handle); }
  };
  struct MessageCloser {
    void operator()(char* message) const { PQfreemem(message); }
  };

  void connect();
  void check_ready();
  void start(const std::string& sql);
  /// Asks for the result in binary form. The caller flushes.
  void start(const std::string& sql, const std::vector<Parameter>& parameters);
  void flush();
  Result next_result();
  /// Reads results to the end or to a COPY, and throws the first error among them.
  void drain(const std::function<void(Result)>& each);
  /// Waits until the socket is ready, then reads what has arrived.
  void wait(short events);
  [[nodiscard]] bool ready(short events, std::chrono::milliseconds limit);
  void ask_server_to_cancel() noexcept;
  [[noreturn]] void fail(const std::string& what);

  ConnectionOptions options_;
  std::unique_ptr<PGconn, Closer> handle_;
  std::unique_ptr<char, MessageCloser> message_;
  Copy copy_ = Copy::None;
  bool broken_ = false;
  std::unique_ptr<std::size_t> notices_ =
      std::make_unique<std::size_t>(0);  ///< libpq points at it.
};

/// The value as text; empty for NULL.
std::optional<std::string> cell(const PGresult* result, int row, int column);

}  // namespace martsync::postgres
