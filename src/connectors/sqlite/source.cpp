#include "connectors/sqlite/source.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "connectors/sqlite/catalog.h"
#include "connectors/sqlite/rows.h"
#include "data/sql_text.h"
#include "data/tuning.h"

namespace martsync::sqlite {

std::unique_ptr<Database> open_to_read(const SourceOptions& options) {
  if (!std::filesystem::exists(options.url.address)) {
    throw Error("cannot open " + options.url.shown + ": there is no such file");
  }
  try {
    auto database = std::make_unique<Database>(options.url.address, Database::Access::Read);
    constexpr int steps_between_checks = 100'000;
    sqlite3_progress_handler(
        database->handle(), steps_between_checks,
        [](void* cancellation) {
          return static_cast<Cancellation*>(cancellation)->requested() ? 1 : 0;
        },
        const_cast<Cancellation*>(
            &options.cancellation));  // NOLINT(*-const-cast): it is only read.
    database->execute("select count(*) from sqlite_schema");
    return database;
  } catch (const Error& error) {
    throw error.about("cannot open " + options.url.shown);
  }
}

namespace {

/// Connections in read transactions that all see one state of the file. SQLite cannot share a
/// snapshot, but it can tell that nothing was committed while they began; else there is just one.
std::vector<std::unique_ptr<Database>> begin_reading(std::unique_ptr<Database> first,
                                                     const SourceOptions& options) {
  constexpr const char* begin = "begin; select count(*) from sqlite_schema";
  const TextTable version = first->fetch("pragma data_version");
  std::vector<std::unique_ptr<Database>> readers;
  try {
    while (readers.size() + 1 < options.connections) {
      readers.emplace_back(open_to_read(options));
    }
    for (const std::unique_ptr<Database>& reader : readers) {
      // A writer that is waiting for the first reader keeps the second out.
      sqlite3_busy_timeout(reader->handle(), 0);
      reader->execute(begin);
    }
    if (!readers.empty()) {
      sqlite3_busy_timeout(first->handle(), 0);
    }
    first->execute(begin);
    if (first->fetch("pragma data_version") != version) {
      readers.clear();
    }
  } catch (const Error& error) {
    if (error.retry == Error::Retry::Never) {
      throw;
    }
    readers.clear();
    first = open_to_read(options);
    first->execute(begin);
  }
  readers.push_back(std::move(first));
  return readers;
}

class SqliteSnapshot final : public FileSnapshot {
 public:
  SqliteSnapshot(std::unique_ptr<Database> first, const SourceOptions& options,
                 const std::vector<SourceTable>& wanted)
      : readers_(0, nullptr) {
    for (std::unique_ptr<Database>& reader : begin_reading(std::move(first), options)) {
      readers_.add(std::move(reader));
    }
    const Lease<Database> database = readers_.take();
    for (const SourceTable& table : wanted) {
      Relation relation = describe(*database, table.name, table.sql);
      estimate_size(relation, std::filesystem::file_size(options.url.address));
      tables_.push_back(relation.table);
      relations_.emplace(table.name, std::move(relation));
    }
  }

  [[nodiscard]] const std::vector<SourceTable>& tables() const override { return tables_; }

  Lease<Database> reader() override { return readers_.take(); }

  Scan scan(const Selection& selection, const Columns& columns) override {
    const Relation& relation = relations_.at(selection.table.name);
    const Int128 span = Int128{relation.last_rowid} - relation.first_rowid + 1;
    const std::int64_t parts =
        relation.rowid.empty() ? 1 : relation.table.estimated_bytes / part_bytes() + 1;
    Scan scan{columns, {}};
    for (std::int64_t part = 0; part < parts; ++part) {
      const auto bound = [&](std::int64_t index) {
        return relation.first_rowid + span * index / parts;
      };
      const std::string range = parts == 1 ? ""
                                           : fmt::format("{} between {} and {}", relation.rowid,
                                                         bound(part), bound(part + 1) - 1);
      scan.parts.emplace_back(
          [this, columns, sql = select(selection, list(selection, columns), range)] {
            return read_rows(readers_.take(), sql, columns);
          });
    }
    return scan;
  }

  std::int64_t count(const Selection& selection) override {
    return std::stoll(readers_.take()->fetch(select(selection, "count(*)", ""))[0][0].value_or(""));
  }

  void try_reading(const Selection& selection, const Columns& columns) override {
    readers_.take()->prepare(select(selection, list(selection, columns), ""));
  }

  [[nodiscard]] std::string position(const SourceTable& /*table*/) const override { return ""; }
  [[nodiscard]] std::string why_untracked(const SourceTable& /*table*/,
                                          const std::string& /*position*/) const override {
    return "SQLite does not show when a row was written";
  }
  Touched touched(const Selection& selection, const std::string& position, const Columns& /*keys*/,
                  Workers& /*workers*/) override {
    throw Error(why_untracked(selection.table, position));
  }

  Window window(const Selection& selection, const Column& cursor, const std::string& position,
                std::int64_t lookback) override {
    const std::string column = list(selection, {cursor});
    Window window{"", position};
    if (!position.empty()) {
      // The position is a literal, of the cell's own storage class. A time may be text or a number.
      const std::string from =
          lookback == 0 ? position
          : position.starts_with('\'')
              ? fmt::format("coalesce(datetime({}, '-{} seconds'), '')", position, lookback)
              : fmt::format("{} - {}", position, lookback);
      window.condition = fmt::format("({0} >= {1} or {0} is null)", column, from);
    }
    const std::string past = fmt::format(
        "(typeof({0}) <> 'text' or (datetime({0}) > datetime('now', '14 hours')) is not true)",
        column);
    const TextRow highest = readers_.take()->fetch(
        select(selection, fmt::format("quote(max({}))", column), both(window.condition, past)))[0];
    if (highest[0] != "NULL") {
      window.position = highest[0].value_or("");
    }
    return window;
  }

 private:
  /// No table is larger than its file, whatever the gaps between its row ids.
  static void estimate_size(Relation& relation, std::uintmax_t file_bytes) {
    constexpr std::int64_t usual_cell_bytes = 12;
    SourceTable& table = relation.table;
    const auto row_bytes = usual_cell_bytes * static_cast<std::int64_t>(table.columns.size() + 1);
    const Int128 rows = Int128{relation.last_rowid} - relation.first_rowid + 1;
    table.estimated_bytes = static_cast<std::int64_t>(
        relation.rowid.empty() ? file_bytes : std::min<Int128>(rows * row_bytes, 2 * file_bytes));
    table.estimated_rows = table.estimated_bytes / row_bytes;
  }

  /// Qualified, since SQLite takes a bare quoted name that it does not know for text.
  static std::string list(const Selection& selection, const Columns& columns) {
    return join(columns, ", ", [&](const Column& column) {
      return quote_name(selection.table.name.name) + "." + quote_name(column.name);
    });
  }

  [[nodiscard]] std::string select(const Selection& selection, const std::string& what,
                                   const std::string& where) const {
    return fmt::format("select {} from {}{}", what, relations_.at(selection.table.name).from,
                       where_clause(both(selection.where, where)));
  }

  Pool<Database> readers_;
  std::vector<SourceTable> tables_;
  std::map<TableName, Relation> relations_;
};

class SqliteSource final : public Source {
 public:
  explicit SqliteSource(SourceOptions options)
      : options_(std::move(options)), database_(open_to_read(options_)) {}

  [[nodiscard]] std::string engine() const override { return "sqlite"; }
  [[nodiscard]] std::string identity() const override { return options_.url.address; }
  [[nodiscard]] std::string default_schema() const override { return "main"; }
  [[nodiscard]] std::string description() const override {
    return fmt::format("SQLite {}", sqlite3_libversion());
  }

  std::vector<SourceTable> tables() override {
    database_->execute("begin");
    std::vector<SourceTable> tables;
    for (const TableName& name : list_tables(*database_)) {
      tables.push_back(describe(*database_, name).table);
    }
    database_->execute("rollback");
    return tables;
  }

  SourceTable describe_query(const TableName& name, const std::string& sql) override {
    return describe(*database_, name, sql).table;
  }

  std::unique_ptr<Snapshot> snapshot(const std::vector<SourceTable>& tables) override {
    return std::make_unique<SqliteSnapshot>(std::move(database_), options_, tables);
  }

 private:
  SourceOptions options_;
  std::unique_ptr<Database> database_;
};

}  // namespace

std::unique_ptr<Source> open_source(const SourceOptions& options) {
  return std::make_unique<SqliteSource>(options);
}

}  // namespace martsync::sqlite
