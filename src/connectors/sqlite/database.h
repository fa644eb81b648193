#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "martsync/error.h"
#include "martsync/text_table.h"

struct sqlite3;
struct sqlite3_stmt;

namespace martsync::sqlite {

struct StatementCloser {
  void operator()(sqlite3_stmt* statement) const;
};
using Statement = std::unique_ptr<sqlite3_stmt, StatementCloser>;

/// One connection to a SQLite file, for one thread at a time.
class Database {
 public:
  enum class Access : std::uint8_t { Read, Write, Create };

  Database(const std::string& path, Access access);

  /// Runs any number of statements.
  void execute(const std::string& sql);
  TextTable fetch(const std::string& sql);
  Statement prepare(const std::string& sql);
  /// Moves to the next row; false at the end.
  bool step(const Statement& statement);

  [[nodiscard]] sqlite3* handle() const { return handle_.get(); }
  [[nodiscard]] static bool usable() { return true; }

 private:
  struct Closer {
    void operator()(sqlite3* handle) const;
  };
  [[nodiscard]] Error last_error() const;

  std::unique_ptr<sqlite3, Closer> handle_;
};

}  // namespace martsync::sqlite
