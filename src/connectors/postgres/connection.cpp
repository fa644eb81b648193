#include "connectors/postgres/connection.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <future>
#include <thread>

#include "connectors/postgres/errors.h"
#include "connectors/postgres/wire.h"
#include "data/sql_text.h"

namespace martsync::postgres {
namespace {

using std::chrono::milliseconds;
constexpr milliseconds longest_connect{15'000};

/// Shows in pg_stat_activity, which is how a second run learns who holds its lock.
std::string application_name() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("martsync, PID {} on {}", getpid(), host.data());
}

TextTable text_of(const Result& result) {
  TextTable table(static_cast<std::size_t>(PQntuples(result.get())));
  int index = 0;
  for (TextRow& row : table) {
    for (int column = 0; column < PQnfields(result.get()); ++column) {
      row.push_back(cell(result.get(), index, column));
    }
    ++index;
  }
  return table;
}

}  // namespace

Connection::Connection(ConnectionOptions options) : options_(std::move(options)) {
  connect();
  std::string sql = "set " + join(pinned_settings, "; set ") +
                    "; set row_security = off; set client_min_messages = error";
  // Or else the session of a machine that has gone would hold its locks for two hours.
  sql +=
      "; set tcp_keepalives_idle = 30; set tcp_keepalives_interval = 10"
      "; set tcp_keepalives_count = 6";
  if (version() >= 140000) {
    sql += "; set idle_session_timeout = 0";
  }
  if (version() >= 170000) {
    sql += "; set transaction_timeout = 0";
  }
  execute(sql);
}

void Connection::connect() {
  // libpq quotes the parts of a URL that it cannot read, and one may be the password.
  PQconninfoOption* parsed = PQconninfoParse(options_.url.address.c_str(), nullptr);
  if (parsed == nullptr) {
    throw Error::usage(options_.url.shown + " is not a URL that PostgreSQL's client accepts",
                       "Check its parameters, and percent-encode any special characters.");
  }
  PQconninfoFree(parsed);

  const std::string name = application_name();
  const std::array<const char*, 7> keys{"keepalives_idle",
                                        "keepalives_interval",
                                        "application_name",
                                        "dbname",
                                        "client_encoding",
                                        "replication",
                                        nullptr};
  const std::array<const char*, 7> values{"30",         "10",
                                          name.c_str(), options_.url.address.c_str(),
                                          "UTF8",       options_.replication ? "database" : nullptr,
                                          nullptr};
  handle_.reset(PQconnectStartParams(keys.data(), values.data(), 1));
  PQsetErrorVerbosity(handle_.get(), PQERRORS_VERBOSE);
  PQsetNoticeProcessor(
      handle_.get(), [](void* count, const char*) { ++*static_cast<std::size_t*>(count); },
      notices_.get());
  const milliseconds limit = std::min(options_.timeout, longest_connect);
  PostgresPollingStatusType step =
      PQstatus(handle_.get()) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
  for (; step != PGRES_POLLING_OK; step = PQconnectPoll(handle_.get())) {
    if (step == PGRES_POLLING_FAILED) {
      throw connection_error(PQerrorMessage(handle_.get()), options_.url);
    }
    if (!ready(step == PGRES_POLLING_READING ? POLLIN : POLLOUT, limit)) {
      throw connection_error(fmt::format("failed: timed out after {:g} s", limit.count() / 1e3),
                             options_.url);
    }
  }
  PQsetnonblocking(handle_.get(), 1);
}

std::string Connection::description() const {
  return fmt::format("PostgreSQL {}.{}, as {}", version() / 10000, version() % 10000,
                     PQuser(handle_.get()));
}

Result Connection::execute(const std::string& sql) {
  start(sql);
  Result kept;
  drain([&](Result result) {
    if (PQresultStatus(result.get()) == PGRES_TUPLES_OK ||
        PQresultStatus(kept.get()) != PGRES_TUPLES_OK) {
      kept = std::move(result);
    }
  });
  if (copy_ != Copy::None) {
    abandon_copy();
    throw Error("COPY to or from the client cannot be used here");
  }
  return kept;
}

TextTable Connection::fetch(const std::string& sql) { return text_of(execute(sql)); }

std::vector<TextTable> Connection::fetch_each(const std::vector<std::string>& selects) {
  start(join(selects, "; "));
  std::vector<TextTable> tables;
  drain([&](const Result& result) { tables.push_back(text_of(result)); });
  return tables;
}

void Connection::stream(const std::string& sql, const std::function<void(const PGresult*)>& each) {
  // Unlike the simple protocol, this one refuses a second statement.
  if (PQsendQueryParams(handle_.get(), sql.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0) ==
      0) {
    fail(PQerrorMessage(handle_.get()));
  }
  PQsetSingleRowMode(handle_.get());
  flush();
  broken_ = true;  // For good, if `each` throws with rows unread.
  drain([&](Result result) { each(result.get()); });
  if (copy_ != Copy::None) {
    throw Error("COPY to or from the client cannot be used here");
  }
  broken_ = false;
}

void Connection::stream_binary(const std::string& sql, const std::vector<Parameter>& parameters,
                               const std::function<void(std::string)>& each) {
  start(sql, parameters);
  PQsetSingleRowMode(handle_.get());
  flush();
  std::exception_ptr failure;
  drain([&](Result result) {
    if (failure || PQntuples(result.get()) == 0) {
      return;
    }
    std::string row;
    wire::put(row, static_cast<std::uint16_t>(PQnfields(result.get())));
    for (int column = 0; column < PQnfields(result.get()); ++column) {
      const int length = PQgetlength(result.get(), 0, column);
      wire::put<std::int32_t>(row, PQgetisnull(result.get(), 0, column) != 0 ? -1 : length);
      row.append(PQgetvalue(result.get(), 0, column), static_cast<std::size_t>(length));
    }
    try {
      each(std::move(row));
    } catch (...) {
      failure = std::current_exception();
    }
  });
  if (failure) {
    std::rethrow_exception(failure);
  }
}

std::int64_t Connection::execute_with(const std::string& sql,
                                      const std::vector<Parameter>& parameters) {
  start(sql, parameters);
  flush();
  std::int64_t rows = 0;
  drain([&](Result result) { rows = std::strtoll(PQcmdTuples(result.get()), nullptr, 10); });
  return rows;
}

void Connection::start_copy(const std::string& sql) {
  start(sql);
  drain([](Result) {});
}

std::string_view Connection::receive() {
  for (;; wait(POLLIN)) {
    char* message = nullptr;
    const int length = PQgetCopyData(handle_.get(), &message, 1);
    message_.reset(message);
    if (length > 0) {
      return {message, static_cast<std::size_t>(length)};
    }
    if (length == -1) {
      return {};
    }
    if (length < -1) {
      fail(PQerrorMessage(handle_.get()));
    }
  }
}

std::string_view Connection::receive_arrived() {
  char* message = nullptr;
  int length = PQgetCopyData(handle_.get(), &message, 1);
  if (length == 0 && PQconsumeInput(handle_.get()) != 0) {
    length = PQgetCopyData(handle_.get(), &message, 1);
  } else if (length == 0) {
    fail(PQerrorMessage(handle_.get()));
  }
  message_.reset(message);
  if (length < 0) {
    finish_copy();  // Throws the server's own error, if it sent one.
    fail("the server ended the stream");
  }
  return {message, static_cast<std::size_t>(length)};
}

void Connection::send(std::string_view bytes) {
  // libpq counts in ints, and the server takes a message whole.
  constexpr std::size_t longest = 1 << 20;
  for (; !bytes.empty(); bytes.remove_prefix(std::min(bytes.size(), longest))) {
    const auto length = static_cast<int>(std::min(bytes.size(), longest));
    if (PQputCopyData(handle_.get(), bytes.data(), length) != 1) {
      finish_copy();  // Throws the server's own error, if it sent one.
      fail(PQerrorMessage(handle_.get()));
    }
    flush();
  }
}

std::int64_t Connection::finish_copy() {
  if (std::exchange(copy_, Copy::None) == Copy::In) {
    PQputCopyEnd(handle_.get(), nullptr);
    flush();
  }
  std::optional<std::int64_t> rows;
  drain([&](Result result) {
    if (!rows) {
      rows = std::strtoll(PQcmdTuples(result.get()), nullptr, 10);
    }
  });
  return rows.value_or(0);
}

void Connection::abandon_copy() noexcept {
  if (copy_ == Copy::None || broken_) {
    return;
  }
  try {
    if (copy_ == Copy::In) {
      PQputCopyEnd(handle_.get(), "abandoned");
      flush();
    } else {
      ask_server_to_cancel();
      while (!receive().empty()) {
      }
    }
    copy_ = Copy::None;
    drain([](Result) {});
  } catch (const std::exception&) {
    // The server answers with an error, as it was asked to.
    broken_ = broken_ || copy_ != Copy::None;
  }
}

void Connection::check_ready() {
  options_.cancellation.check();
  if (broken_) {
    fail("it failed earlier in this run");
  }
}

void Connection::start(const std::string& sql) {
  check_ready();
  if (PQsendQuery(handle_.get(), sql.c_str()) == 0) {
    fail(PQerrorMessage(handle_.get()));
  }
  flush();
}

void Connection::start(const std::string& sql, const std::vector<Parameter>& parameters) {
  check_ready();
  std::vector<Oid> types;
  std::vector<const char*> values;
  std::vector<int> lengths;
  for (const Parameter& parameter : parameters) {
    types.push_back(parameter.type);
    values.push_back(parameter.bytes.data());
    lengths.push_back(static_cast<int>(parameter.bytes.size()));
  }
  const std::vector<int> binary(parameters.size(), 1);
  if (PQsendQueryParams(handle_.get(), sql.c_str(), static_cast<int>(parameters.size()),
                        types.data(), values.data(), lengths.data(), binary.data(), 1) == 0) {
    fail(PQerrorMessage(handle_.get()));
  }
}

void Connection::flush() {
  for (int state = 0; (state = PQflush(handle_.get())) != 0; wait(POLLIN | POLLOUT)) {
    if (state < 0) {
      fail(PQerrorMessage(handle_.get()));
    }
  }
}

Result Connection::next_result() {
  while (PQisBusy(handle_.get()) != 0) {
    wait(POLLIN);
  }
  return Result(PQgetResult(handle_.get()));
}

void Connection::drain(const std::function<void(Result)>& each) {
  std::optional<Error> failure;
  try {
    while (Result result = next_result()) {
      const ExecStatusType status = PQresultStatus(result.get());
      if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH) {
        copy_ = status == PGRES_COPY_IN ? Copy::In : Copy::Out;
        return;
      }
      if (status != PGRES_FATAL_ERROR) {
        each(std::move(result));
      } else if (!failure) {
        failure = statement_error(result.get(), options_.url);
      }
    }
  } catch (const Error&) {
    // A server that says why it is closing the connection is more use than the closing itself.
    if (!failure) {
      throw;
    }
  }
  if (failure) {
    throw Error(*failure);
  }
}

void Connection::wait(short events) {
  while (!ready(events, options_.timeout)) {
    if (!options_.still_working || !options_.still_working(PQbackendPID(handle_.get()))) {
      broken_ = true;
      Error error = lost_connection(
          fmt::format("timed out after {:g} s of silence", options_.timeout.count() / 1e3),
          options_.url);
      if (!options_.still_working) {
        error.hint = "If a view or a query needs that long, raise the source's timeout.";
        ask_server_to_cancel();
      }
      throw error;
    }
  }
  if (PQconsumeInput(handle_.get()) == 0) {
    fail(PQerrorMessage(handle_.get()));
  }
}

bool Connection::ready(short events, milliseconds limit) {
  constexpr milliseconds step{100};
  for (; limit.count() > 0; limit -= step) {
    if (options_.cancellation.requested()) {
      broken_ = true;
      ask_server_to_cancel();
      options_.cancellation.check();
    }
    pollfd socket{PQsocket(handle_.get()), events, 0};
    if (socket.fd < 0 || poll(&socket, 1, static_cast<int>(std::min(step, limit).count())) > 0) {
      return true;
    }
  }
  return false;
}

void Connection::ask_server_to_cancel() noexcept {
  // PQcancel waits without limit on a silent network, so it gets a thread that can be left behind.
  std::packaged_task<void()> cancel(
      [request = std::shared_ptr<PGcancel>(PQgetCancel(handle_.get()), PQfreeCancel)] {
        std::array<char, 256> failure{};
        PQcancel(request.get(), failure.data(), static_cast<int>(failure.size()));
      });
  const std::future<void> sent = cancel.get_future();
  std::thread(std::move(cancel)).detach();
  if (sent.wait_for(std::chrono::seconds(1)) != std::future_status::ready) {
    broken_ = true;  // It could still arrive, and stop a later statement.
  }
}

void Connection::fail(const std::string& what) {
  broken_ = true;
  throw lost_connection(what, options_.url);
}

std::optional<std::string> cell(const PGresult* result, int row, int column) {
  if (PQgetisnull(result, row, column) != 0) {
    return std::nullopt;
  }
  return PQgetvalue(result, row, column);
}

}  // namespace martsync::postgres
