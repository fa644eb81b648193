#include "connectors/sqlite/database.h"

#include <sqlite3.h>

#include "data/tuning.h"

namespace martsync::sqlite {

void StatementCloser::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

void Database::Closer::operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }

Database::Database(const std::string& path, Access access) {
  const int flags = (access == Access::Read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE) |
                    (access == Access::Create ? SQLITE_OPEN_CREATE : 0);
  sqlite3* handle = nullptr;
  const int status = sqlite3_open_v2(path.c_str(), &handle, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(handle);
  if (status != SQLITE_OK) {
    throw last_error();
  }
  sqlite3_busy_timeout(handle, static_cast<int>(std::chrono::milliseconds(lock_wait()).count()));
}

void Database::execute(const std::string& sql) {
  if (sqlite3_exec(handle(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    throw last_error();
  }
}

TextTable Database::fetch(const std::string& sql) {
  const Statement statement = prepare(sql);
  TextTable table;
  while (step(statement)) {
    TextRow& row = table.emplace_back();
    for (int column = 0; column < sqlite3_column_count(statement.get()); ++column) {
      const void* text = sqlite3_column_text(statement.get(), column);
      row.push_back(text == nullptr ? std::nullopt
                                    : std::optional<std::string>(static_cast<const char*>(text)));
    }
  }
  return table;
}

Statement Database::prepare(const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(handle(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) {
    throw last_error();
  }
  return Statement(statement);
}

bool Database::step(const Statement& statement) {
  const int status = sqlite3_step(statement.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) {
    Error error = last_error();
    error.quotes_values = status == SQLITE_ERROR;
    throw error;
  }
  return status == SQLITE_ROW;
}

Error Database::last_error() const {
  const int status = sqlite3_errcode(handle());
  Error error(sqlite3_errmsg(handle()));
  error.code = "SQLITE_" + std::to_string(sqlite3_extended_errcode(handle()));
  if (status == SQLITE_BUSY || status == SQLITE_LOCKED) {
    error.retry = Error::Retry::Later;
    error.hint =
        "Another program is writing it. In WAL mode, writers and martsync do not block each other.";
  } else if (status == SQLITE_INTERRUPT) {
    error.cause = Error::Cause::Cancelled;
    error.spreads = true;
  }
  return error;
}

}  // namespace martsync::sqlite
