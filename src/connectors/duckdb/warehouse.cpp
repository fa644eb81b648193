#include "connectors/duckdb/warehouse.h"

#include <unistd.h>

#include <filesystem>
#include <limits>
#include <set>

#include "connectors/duckdb/claim.h"
#include "connectors/duckdb/dialect.h"
#include "connectors/duckdb/file.h"
#include "connectors/duckdb/guest.h"
#include "connectors/duckdb/indexes.h"
#include "connectors/duckdb/session.h"

namespace martsync::duckdb {
namespace {

constexpr std::string_view loading_prefix = "_martsync_loading_";
constexpr std::int64_t rows_in_a_group = 122'880;

/// A query's rows, on a connection of their own.
class QueryRows final : public Rows {
 public:
  QueryRows(engine::Database& database, const std::string& select)
      : connection_(database), rows_(connection_.read(select)) {}
  bool next(Batch& batch) override { return rows_->next(batch); }

 private:
  engine::Connection connection_;
  std::unique_ptr<Rows> rows_;
};

class DuckDbWarehouse final : public Warehouse {
 public:
  /// With `ask`, another process has the database, and this one attaches nothing.
  explicit DuckDbWarehouse(WarehouseOptions options, AskHolder ask = {})
      : options_(std::move(options)),
        ask_(std::move(ask)),
        database_(options_.cancellation),
        sessions_(std::numeric_limits<std::size_t>::max(), [this] { return open_session(); }) {
    if (ask_) {
      return;
    }
    if (!options_.url.is_in_memory()) {
      claim_.emplace(options_.url, options_.access == WarehouseOptions::Access::Write);
    }
    engine::Connection connection(database_);
    attach(connection, options_, catalog);
    if (options_.url.is_in_memory()) {
      // Its tables count against the limit, and would spill.
      database_.allow_memory(sysconf(_SC_PHYS_PAGES) / 2 * sysconf(_SC_PAGESIZE));
    }
  }

  [[nodiscard]] const Abilities& abilities() const override {
    static const Abilities abilities{.engine = "duckdb",
                                     .longest_name = std::numeric_limits<std::size_t>::max(),
                                     .wants_indexes = false,
                                     .columnar = true,
                                     .alters_with_rows = false,
                                     .has_grants = false,
                                     .smallest_share = rows_in_a_group,
                                     .takes_rows_in_statements = true};
    return abilities;
  }
  [[nodiscard]] const Dialect& dialect() const override { return dialect_; }
  [[nodiscard]] std::string identity() const override { return options_.url.address; }

  [[nodiscard]] std::string name_for_people(const TableName& table) const override {
    const std::string schema = lower_case(table.schema);
    const bool ambiguous = schema == lower_case(own_name(options_.url)) || schema == "temp" ||
                           schema == "system" || schema == "memory";
    return (ambiguous ? quote_if_needed(own_name(options_.url), false) + "." : "") +
           Warehouse::name_for_people(table);
  }

  Lease<Session> session() override { return sessions_.take(); }

  // Owning the file is the lock.
  std::unique_ptr<Session> lock(const std::vector<TableName>& /*tables*/) override {
    std::unique_ptr<Session> owner =
        std::make_unique<DuckDbSession>(database_, dialect_, [this] { after_publishing(); });
    for (const TextRow& row : owner->fetch(fmt::format(
             "select schema_name, table_name from duckdb_tables() where database_name = '{}' "
             "and starts_with(table_name, '{}')",
             catalog, loading_prefix))) {
      owner->execute("drop table " + dialect_.table({row[0].value_or(""), row[1].value_or("")}));
    }
    put_indexes_back(*owner);
    std::call_once(tidying_planned_, [&] { plan_tidying(*owner); });
    return owner;
  }
  void set_up(const std::function<void(Session&)>& work) override {
    const Lease<Session> leased = session();
    Transaction transaction(*leased);
    work(*leased);
    transaction.commit();
  }
  void create_schemas(const std::set<std::string>& schemas, bool /*closed*/) override {
    for (const std::string& schema : schemas) {
      session()->execute(
          fmt::format("create schema if not exists {}.{}", catalog, quote_name(schema)));
    }
  }

  std::vector<StoredTable> tables() override;

  // Scratch tables live in memory, and spill from there: they cost the file nothing.
  TableName scratch_name(const TableName& /*target*/) override {
    return {"main", fmt::format("scratch_{}", ++names_made_), "memory"};
  }
  // A transaction writes one database, and temporary tables.
  TableName work_name(const TableName& /*target*/) override {
    return {"main", fmt::format("martsync_work_{}", ++names_made_), "temp"};
  }
  // DuckDB cannot rename across schemas.
  TableName load_name(const TableName& target) override {
    return {target.schema, fmt::format("{}{}", loading_prefix, ++names_made_)};
  }
  void discard(const std::vector<TableName>& tables) noexcept override {
    try {
      for (const TableName& table : tables) {
        session()->execute("drop table if exists " + dialect_.table(table));
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): left for the next run.
    }
  }
  void expect_deletes(std::int64_t table_rows, std::int64_t rows) override {
    tidy_once_long_open();
    // DuckDB notes a delete in 8 bytes for each row of its vector, which it cannot spill. To run
    // out of memory there leaves rows marked, and the next attempt fails on them.
    constexpr std::int64_t for_the_rest = 72 << 20;
    constexpr std::int64_t for_a_group = 256 << 10;
    const std::int64_t marked = std::min(table_rows, rows * std::int64_t{Batch::capacity});
    delete_bytes_ +=
        marked * 8 + std::min(rows, table_rows / rows_in_a_group + 1) * for_a_group + rows * 16;
    database_.allow_memory(static_cast<std::size_t>(for_the_rest + delete_bytes_));
  }
  void expect(const Columns& columns, std::int64_t rows) override {
    // Each thread holds a block for the values of each column, and one for their validity. For many
    // rows it also holds the row group that it fills, or its share of a hash table.
    constexpr std::size_t for_a_column = 640 << 10;
    constexpr std::size_t for_many_rows = 96 << 20;
    constexpr std::int64_t many_rows = 100'000;
    delete_bytes_ = 0;  // Rows are staged between transactions.
    if (rows >= many_rows) {
      compress_text(true);
    }
    database_.allow_memory(
        std::max(columns.size() * for_a_column, rows >= many_rows ? for_many_rows : 0) *
        Workers::usual_count());
  }

  Scan scan(const TableRead& read) override {
    auto column = read.columns.begin();
    const std::string list = join(read.expressions, ", ", [&](const std::string& expression) {
      return fmt::format("cast({} as {})", expression, (column++)->type.text());
    });
    const std::string select = fmt::format("select {} from {} t{}", list,
                                           dialect_.table(read.table), where_clause(read.where));
    return {read.columns,
            {[this, select] { return std::make_unique<QueryRows>(database_, select); }}};
  }
  std::int64_t count(const TableName& table, const std::string& where) override {
    return session()->count(
        fmt::format("select count(*) from {} t{}", dialect_.table(table), where_clause(where)));
  }

  bool erase_old_values(const std::vector<TableName>& /*tables*/) override {
    compress_text(true);
    engine::Connection connection(database_);
    rewrite(connection, options_);
    return true;
  }

  std::vector<Finding> check(
      const std::vector<std::string>& schemas,
      const std::map<std::string, std::vector<std::string>>& grants) override;

  void query(const std::string& sql, TextSink& sink) override {
    if (ask_) {
      ask_({sql, &sink});
      return;
    }
    with_users_names([&](engine::Connection& connection) { connection.print(sql, sink); });
  }
  void query_to_parquet(const std::string& sql, const std::string& file) override {
    if (ask_) {
      ask_({sql, nullptr, file});
      return;
    }
    with_users_names(
        [&](engine::Connection& connection) { copy_to_parquet(connection, sql, file); });
  }
  void query_for_guest(const GuestQuery& query) override {
    run_for_guest(database_, own_name(options_.url), query);
  }

 private:
  std::unique_ptr<Session> open_session() {
    return ask_ ? guest_session(ask_) : std::make_unique<DuckDbSession>(database_, dialect_);
  }
  void after_publishing() {
    delete_bytes_ = 0;
    ++publications_;
  }
  /// What one run may put off, a warehouse that stays open for many may not.
  void tidy_once_long_open() {
    constexpr std::int64_t many = 16;
    if (publications_ >= many && !long_open_.exchange(true)) {
      session()->execute("reset global max_vacuum_tasks");
      compress_text(true);
    }
  }
  /// To merge a table's last row groups is to rewrite them, however few rows are new, and to train
  /// FSST costs a millisecond for each column of text. So only every so many runs do either.
  void plan_tidying(Session& owner) {
    constexpr std::int64_t runs_between = 8;
    const TableName runs{"martsync", "run_numbers"};
    if (!owner.has_table({runs.schema, "format"})) {
      compress_text(false);
      return;
    }
    owner.execute("create sequence if not exists " + dialect_.table(runs));
    if (owner.count("select nextval(" + quote_text(dialect_.table(runs)) + ")") % runs_between !=
        0) {
      owner.execute("set global max_vacuum_tasks = 0");
      compress_text(false);
    }
  }
  void compress_text(bool wanted) {
    if (compresses_text_.exchange(wanted) != wanted) {
      session()->execute(
          fmt::format("set global disabled_compression_methods = '{}'", wanted ? "" : "fsst"));
    }
  }
  void with_users_names(const std::function<void(engine::Connection&)>& run);

  WarehouseOptions options_;
  AskHolder ask_;
  DuckDbDialect dialect_;
  std::optional<Claim> claim_;
  engine::Database database_;
  Pool<Session> sessions_;
  std::atomic<int> names_made_{0};
  std::atomic<std::int64_t> delete_bytes_{0};  ///< For the next transaction that publishes.
  std::atomic<std::int64_t> publications_{0};
  std::atomic<bool> long_open_{false};
  std::once_flag tidying_planned_;
  std::atomic<bool> compresses_text_{true};
};

std::vector<StoredTable> DuckDbWarehouse::tables() {
  const Lease<Session> leased = session();
  std::map<TableName, StoredTable> found;
  const auto each = [&](const std::string& select, const auto& add) {
    for (const TextRow& row : leased->fetch(fmt::format(fmt::runtime(select), in_own_schema()))) {
      const TableName name{row[0].value_or(""), row[1].value_or("")};
      add(found.try_emplace(name, StoredTable{name}).first->second, row[2].value_or(""),
          row.back());
    }
  };
  using Cell = std::optional<std::string>;
  each(
      "select schema_name, table_name, column_name, data_type from duckdb_columns() "
      "where {} order by table_oid, column_index",
      [](StoredTable& table, const std::string& column, const Cell& type) {
        table.columns.push_back({column, type.value_or("")});
      });
  each("select schema_name, view_name, '' from duckdb_views() where {}",
       [](StoredTable& table, const std::string&, const Cell&) { table.is_view = true; });
  each(
      "select schema_name, table_name, index_name, null from duckdb_indexes() "
      "where {0} union all "
      "select schema_name, table_name, constraint_name, referenced_table from duckdb_constraints() "
      "where {0} and constraint_type in ('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY')",
      [](StoredTable& table, const std::string& index, const Cell& parent) {
        table.indexes.push_back(index);
        if (parent) {
          table.foreign_keys.push_back({index, {table.name.schema, *parent}});
        }
      });
  each("select schema_name, table_name, '' from duckdb_triggers() where {}",
       [](StoredTable& table, const std::string&, const Cell&) { table.has_triggers = true; });
  std::vector<StoredTable> tables;
  tables.reserve(found.size());
  for (auto& [name, table] : found) {
    tables.push_back(std::move(table));
  }
  return tables;
}

std::vector<Finding> DuckDbWarehouse::check(
    const std::vector<std::string>& /*schemas*/,
    const std::map<std::string, std::vector<std::string>>& /*grants*/) {
  const std::string version = fmt::format("DuckDB {}", duckdb_library_version());
  if (options_.url.is_in_memory()) {
    return {{"warehouse", true, version + ", in memory"}};
  }
  const std::filesystem::path file = options_.url.address;
  std::filesystem::path folder = file.parent_path();
  while (!std::filesystem::exists(folder)) {
    folder = folder.parent_path();
  }
  if (access(folder.c_str(), W_OK) != 0 || (exists(file) && access(file.c_str(), W_OK) != 0)) {
    return {{"warehouse", false, options_.url.shown + " cannot be written",
             "Give this user the right to write the file and its folder."}};
  }
  return {{"warehouse", true,
           fmt::format("{}; {} can be written, with {} MB free", version, options_.url.shown,
                       with_commas(static_cast<long long>(space(folder).available >> 20)))}};
}

/// Names may leave the database out, or call it what DuckDB's own clients do.
void DuckDbWarehouse::with_users_names(const std::function<void(engine::Connection&)>& run) {
  engine::Connection connection(database_);
  connection.execute(
      fmt::format("set global preserve_insertion_order = true; reset global memory_limit; reset "
                  "global threads; "
                  "use {}",
                  catalog));
  try {
    run(connection);
  } catch (const Error& error) {
    const std::string name = own_name(options_.url);
    const std::string message = lower_case(error.message);
    const std::string lead = "schema \"" + lower_case(name);
    if (!message.contains(lead + "\" does not exist") && !message.contains(lead + ".")) {
      throw;
    }
    connection.execute(
        fmt::format("alter database {0} set alias to {1}; use {1}", catalog, quote_name(name)));
    run(connection);
  }
}

}  // namespace

std::unique_ptr<Warehouse> open_warehouse(const WarehouseOptions& options, AskHolder ask) {
  return std::make_unique<DuckDbWarehouse>(options, std::move(ask));
}

}  // namespace martsync::duckdb
