#include "engine/connection.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "data/sql_text.h"

namespace martsync::engine {
namespace {

/// DuckDB follows its message with the statement and with advice on its own settings.
std::string first_paragraph(std::string_view message) {
  std::string text(message.substr(0, message.find("\n\n")));
  std::ranges::replace(text, '\n', ' ');
  return text;
}

TextSink::Form form_of(const LogicalType& type) {
  const std::unique_ptr<char, void (*)(void*)> alias(duckdb_logical_type_get_alias(type.get()),
                                                     duckdb_free);
  if (alias && std::string_view(alias.get()) == "JSON") {
    return TextSink::Form::Json;
  }
  const duckdb_type id = duckdb_get_type_id(type.get());
  if (id == DUCKDB_TYPE_BOOLEAN) {
    return TextSink::Form::Boolean;
  }
  const bool number = (id >= DUCKDB_TYPE_TINYINT && id <= DUCKDB_TYPE_DOUBLE) ||
                      id == DUCKDB_TYPE_HUGEINT || id == DUCKDB_TYPE_UHUGEINT ||
                      id == DUCKDB_TYPE_DECIMAL || id == DUCKDB_TYPE_BIGNUM;
  return number ? TextSink::Form::Number : TextSink::Form::Text;
}

std::string as_text(const std::string& select) {
  return "select columns(*)::varchar from query(" + quote_text(select) + ")";
}

template <typename Add>
void each_text_row(const Batch& batch, const Add& add) {
  const std::vector<Vector> vectors = batch.columns();
  for (std::size_t row = 0; row < batch.size(); ++row) {
    TextRow cells;
    for (const Vector& vector : vectors) {
      cells.push_back(vector.is_null(row) ? std::nullopt
                                          : std::optional<std::string>(vector.bytes(row)));
    }
    add(std::move(cells));
  }
}

}  // namespace

class Connection::Stream final : public Rows {
 public:
  Stream(Connection& connection, Prepared prepared, const Feed* feed)
      : connection_(connection), prepared_(std::move(prepared)), feed_(feed) {
    duckdb_execute_prepared_streaming(prepared_.get(), result_.address());
    connection_.check(result_, feed_);
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  ~Stream() override {
    // A stream that is left unread goes on in DuckDB's threads, reading its feed, until the
    // connection's next statement.
    if (!ended_) {
      duckdb_interrupt(connection_.handle());
      duckdb_query(connection_.handle(), "select 1", nullptr);
    }
  }

  /// Null at the end; else valid until the next call.
  const Batch* advance() {
    duckdb_data_chunk chunk = ended_ ? nullptr : duckdb_fetch_chunk(result_.get());
    if (chunk == nullptr) {
      ended_ = true;
      connection_.check(result_, feed_);
      return nullptr;
    }
    return &current_.emplace(Batch::own(chunk));
  }

  bool next(Batch& batch) override {
    const Batch* fetched = advance();
    if (fetched != nullptr) {
      batch.refer_to(*fetched);
    }
    return fetched != nullptr;
  }

 private:
  Connection& connection_;
  Prepared prepared_;
  const Feed* feed_;
  Result result_;
  std::optional<Batch> current_;
  bool ended_ = false;
};

Connection::Connection(Database& database) : database_(database) {
  if (duckdb_connect(database_.handle_.get(), handle_.address()) != DuckDBSuccess) {
    throw Error("DuckDB refused a connection");
  }
  const std::scoped_lock lock(database_.mutex_);
  database_.connections_.insert(handle_.get());
}

Connection::~Connection() {
  const std::scoped_lock lock(database_.mutex_);
  database_.connections_.erase(handle_.get());
}

std::int64_t Connection::execute(const std::string& sql, const Feed* feed) {
  Result result;
  duckdb_query(handle_.get(), sql.c_str(), result.address());
  check(result, feed);
  // CREATE TABLE AS gives its count only as a result.
  if (duckdb_result_statement_type(result.get()) == DUCKDB_STATEMENT_TYPE_CREATE) {
    duckdb_data_chunk count = duckdb_fetch_chunk(result.get());
    return count == nullptr ? 0 : Batch::own(count).column(0).get<std::int64_t>(0);
  }
  return static_cast<std::int64_t>(duckdb_rows_changed(result.address()));
}

void Connection::execute_within(const std::string& sql) {
  Handle<duckdb_extracted_statements, duckdb_destroy_extracted> statements;
  const idx_t count = duckdb_extract_statements(handle_.get(), sql.c_str(), statements.address());
  if (const char* message = duckdb_extract_statements_error(statements.get())) {
    throw Error(first_paragraph(message));
  }
  for (idx_t index = 0; index < count; ++index) {
    Prepared prepared;
    if (duckdb_prepare_extracted_statement(handle_.get(), statements.get(), index,
                                           prepared.address()) != DuckDBSuccess) {
      database_.cancellation_.check();
      throw Error(first_paragraph(duckdb_prepare_error(prepared.get())));
    }
    if (duckdb_prepared_statement_type(prepared.get()) == DUCKDB_STATEMENT_TYPE_TRANSACTION) {
      throw Error("it would end the run's transaction", "Leave COMMIT and ROLLBACK out of it.");
    }
    Result result;
    duckdb_execute_prepared(prepared.get(), result.address());
    check(result, nullptr);
  }
}

TextTable Connection::fetch(const std::string& select) {
  Result result;
  duckdb_query(handle_.get(), as_text(select).c_str(), result.address());
  check(result, nullptr);
  TextTable table;
  while (duckdb_data_chunk chunk = duckdb_fetch_chunk(result.get())) {
    each_text_row(Batch::own(chunk), [&](TextRow row) { table.push_back(std::move(row)); });
  }
  return table;
}

std::unique_ptr<Rows> Connection::read(const std::string& select, const Feed* feed) {
  return std::make_unique<Stream>(*this, prepare(select), feed);
}

void Connection::print(const std::string& sql, TextSink& sink) {
  Prepared prepared = prepare(sql);
  std::vector<TextSink::Heading> headings;
  for (idx_t index = 0; index < duckdb_prepared_statement_column_count(prepared.get()); ++index) {
    const char* name = duckdb_prepared_statement_column_name(prepared.get(), index);
    const LogicalType type(duckdb_prepared_statement_column_logical_type(prepared.get(), index));
    headings.push_back({name, form_of(type)});
    duckdb_free(const_cast<char*>(name));  // NOLINT(*-const-cast): the API hands it over as const.
  }
  const duckdb_statement_type type = duckdb_prepared_statement_type(prepared.get());
  if (type != DUCKDB_STATEMENT_TYPE_SELECT && type != DUCKDB_STATEMENT_TYPE_EXPLAIN) {
    throw Error("a query only reads", "Give a SELECT, DESCRIBE, SHOW, SUMMARIZE or EXPLAIN.");
  }
  Stream stream(*this,
                type == DUCKDB_STATEMENT_TYPE_SELECT ? prepare(as_text(sql)) : std::move(prepared),
                nullptr);
  sink.start(headings);
  while (const Batch* batch = stream.advance()) {
    each_text_row(*batch, [&](const TextRow& row) { sink.add(row); });
  }
}

TextTable Connection::describe(const std::string& select) {
  return fetch("select column_name, column_type from (describe " + select + ")");
}

Connection::Prepared Connection::prepare(const std::string& sql) {
  Prepared prepared;
  if (duckdb_prepare(handle_.get(), sql.c_str(), prepared.address()) != DuckDBSuccess) {
    database_.cancellation_.check();
    throw Error(first_paragraph(duckdb_prepare_error(prepared.get())));
  }
  return prepared;
}

void Connection::check(Result& result, const Feed* feed) {
  const char* message = duckdb_result_error(result.address());
  if (message == nullptr) {
    return;
  }
  constexpr const char* no_room = "failed to allocate data";
  try {
    if (feed != nullptr) {
      feed->rethrow_failure();
    }
  } catch (const std::exception& fault) {
    // The vectors that a feed fills count against the limit, and DuckDB throws through its C API.
    if (dynamic_cast<const Error*>(&fault) != nullptr ||
        !std::string_view(fault.what()).contains(no_room)) {
      throw;
    }
    message = "Out of Memory Error: failed to allocate data for a long value";
  }
  database_.cancellation_.check();
  Error error(first_paragraph(message));
  error.code = error.message.substr(0, error.message.find(':'));
  const duckdb_error_type type = duckdb_result_error_type(result.address());
  error.quotes_values = type == DUCKDB_ERROR_CONVERSION || type == DUCKDB_ERROR_OUT_OF_RANGE ||
                        type == DUCKDB_ERROR_CONSTRAINT || type == DUCKDB_ERROR_INVALID_INPUT;
  const auto says = [&](std::string_view words) { return error.message.contains(words); };
  if (says("No space left") || says("File too large") || says("quota exceeded") ||
      says("max_temp_directory_size")) {
    error.message = "the disk is full (" + error.message + ")";
    error.hint = "Nothing was lost. Free some space and run again.";
    error.spreads = true;
  } else if (type == DUCKDB_ERROR_FATAL || type == DUCKDB_ERROR_INTERNAL) {
    error.spreads = true;  // DuckDB does no more work after these.
  } else if ((type == DUCKDB_ERROR_OUT_OF_MEMORY || says("failed to pin block") ||
              says("could not allocate block") || says(no_room)) &&
             database_.double_memory()) {
    error.retry = Error::Retry::Now;
  }
  throw error;
}

}  // namespace martsync::engine
