#include "connectors/duckdb/source.h"

#include <fmt/format.h>

#include <filesystem>

#include "connectors/comments.h"
#include "connectors/duckdb/catalog.h"
#include "connectors/duckdb/claim.h"
#include "connectors/duckdb/file.h"
#include "connectors/duckdb/window.h"
#include "data/shared_parts.h"
#include "data/sql_text.h"
#include "engine/carrying.h"

namespace martsync::duckdb {
namespace {

/// The file, opened to read. Its lock keeps every writer out, so all readers see one instant.
struct OpenFile {
  explicit OpenFile(const SourceOptions& options)
      : claim(options.url, false), database(options.cancellation), name(own_name(options.url)) {
    if (!std::filesystem::exists(options.url.address)) {
      throw Error("cannot open " + options.url.shown + ": there is no such file");
    }
    if (lower_case(name) == "memory") {
      name += "_db";
    }
    engine::Connection connection(database);
    connection.execute(fmt::format("set global threads = {}", options.connections));
    attach_to_read(connection, options, name);
  }

  [[nodiscard]] std::string use() const { return "use " + quote_name(name); }
  std::unique_ptr<engine::Connection> connect() {
    auto connection = std::make_unique<engine::Connection>(database);
    connection->execute(use());
    return connection;
  }

  Claim claim;
  engine::Database database;
  std::string name;  ///< As in DuckDB's own clients, since views and queries may use it.
};

class DuckDbSnapshot final : public Snapshot {
 public:
  DuckDbSnapshot(std::unique_ptr<OpenFile> file, std::vector<SourceTable> tables)
      : file_(std::move(file)),
        tables_(std::move(tables)),
        paths_(table_paths(*file_->connect())) {}

  [[nodiscard]] const std::vector<SourceTable>& tables() const override { return tables_; }

  Scan scan(const Selection& selection, const Columns& columns) override {
    file_->database.allow_memory(columns.size() * bytes_for_a_column * Workers::usual_count());
    const auto open = [this, columns, sql = select(selection, list(selection, columns))] {
      return engine::read_carried(file_->database, sql, columns, file_->use());
    };
    return {columns, shared_parts(selection.table.estimated_bytes, open)};
  }

  std::int64_t count(const Selection& selection) override {
    return std::stoll(value(select(selection, "count(*)")).value_or(""));
  }

  void try_reading(const Selection& selection, const Columns& columns) override {
    file_->connect()->describe(select(selection, list(selection, columns)));
  }

  [[nodiscard]] std::string position(const SourceTable& /*table*/) const override { return ""; }
  [[nodiscard]] std::string why_untracked(const SourceTable& /*table*/,
                                          const std::string& /*position*/) const override {
    return "DuckDB does not show when a row was written";
  }
  Touched touched(const Selection& selection, const std::string& position, const Columns& /*keys*/,
                  Workers& /*workers*/) override {
    throw Error(why_untracked(selection.table, position));
  }

  Window window(const Selection& selection, const Column& cursor, const std::string& position,
                std::int64_t lookback) override {
    return cursor_window(cursor, position, lookback, [&](const std::string& condition) {
      return value(select({selection.table, both(selection.where, condition)},
                          "max(" + quote_name(cursor.name) + ")"));
    });
  }

 private:
  /// Each thread holds a block of each column's values, and one of their validity.
  static constexpr std::size_t bytes_for_a_column = 512 << 10;

  static std::string list(const Selection& selection, const Columns& columns) {
    std::size_t index = 0;
    return join(columns, ", ", [&](const Column& column) {
      const Column own = pick_columns(selection.table.columns, {column.name}).front();
      return engine::carried(quote_name(own.name), own.native, column.type, index++);
    });
  }

  [[nodiscard]] std::string select(const Selection& selection, const std::string& what) const {
    const TableName& name = selection.table.name;
    const std::string from = selection.table.form == SourceTable::Form::Query
                                 ? enclose(selection.table.sql) + " as " + quote_name(name.name)
                                 : paths_.at(name);
    return fmt::format("select {} from {}{}", what, from, where_clause(selection.where));
  }

  std::optional<std::string> value(const std::string& select) {
    return file_->connect()->fetch(select).at(0).at(0);
  }

  std::unique_ptr<OpenFile> file_;
  std::vector<SourceTable> tables_;
  std::map<TableName, std::string> paths_;
};

class DuckDbSource final : public Source {
 public:
  explicit DuckDbSource(const SourceOptions& options)
      : address_(options.url.address), file_(std::make_unique<OpenFile>(options)) {}

  // Batches are in DuckDB's own layout already, so there is nothing to relay.
  [[nodiscard]] std::string engine() const override { return ""; }
  [[nodiscard]] std::string identity() const override { return address_; }
  [[nodiscard]] std::string default_schema() const override { return "main"; }
  [[nodiscard]] std::string description() const override {
    return fmt::format("DuckDB {}", duckdb_library_version());
  }

  std::vector<SourceTable> tables() override { return describe_tables(*file_->connect()); }

  Comments comments() override {
    return comments_from(file_->connect()->fetch(with_schemas(R"(
select label, name, part, comment from (
  select schema_oid, table_name as name, null as part, comment from duckdb_tables()
  union all select schema_oid, view_name, null, comment from duckdb_views()
  union all select schema_oid, table_name, column_name, comment from duckdb_columns()
) join schemas using (schema_oid))")));
  }

  SourceTable describe_query(const TableName& name, const std::string& sql) override {
    SourceTable table{name, SourceTable::Form::Query, sql};
    try {
      table.columns = describe_select(*file_->connect(), "select * from " + enclose(sql));
    } catch (const Error& error) {
      table.fault = error;
    }
    return table;
  }

  std::unique_ptr<Snapshot> snapshot(const std::vector<SourceTable>& tables) override {
    return std::make_unique<DuckDbSnapshot>(std::move(file_), tables);
  }

 private:
  std::string address_;
  std::unique_ptr<OpenFile> file_;
};

}  // namespace

std::unique_ptr<Source> open_source(const SourceOptions& options) {
  return std::make_unique<DuckDbSource>(options);
}

}  // namespace martsync::duckdb
