#include "connectors/sqlserver/warehouse.h"

#include <fmt/format.h>

#include <atomic>
#include <limits>
#include <random>

#include "connectors/sqlserver/landing.h"
#include "connectors/sqlserver/lock.h"
#include "connectors/sqlserver/query.h"
#include "connectors/sqlserver/stored.h"
#include "connectors/sqlserver/types.h"
#include "data/sql_text.h"

namespace martsync::sqlserver {
namespace {

/// A schema, as a table with no name. `setting` is SCHEMA or DATABASE.SCHEMA.
TableName staging_schema(const std::string& setting, const Facts& facts) {
  const std::size_t dot = setting.find('.');
  if (dot == std::string::npos) {
    return {setting, ""};
  }
  const std::string database = setting.substr(0, dot);
  return {setting.substr(dot + 1), "",
          lower_case(database) == lower_case(facts.database) ? "" : database};
}

/// `sql`, run in the schema's own database.
std::string within(const TableName& schema, const std::string& sql) {
  return schema.database.empty() ? sql
                                 : fmt::format("exec {}.sys.sp_executesql {}",
                                               quote_name(schema.database), literal(sql));
}

bool has_schema(Session& session, const TableName& schema) {
  return session.fetch(within(schema, "select schema_id(" + literal(schema.schema) + ")"))
      .at(0)
      .at(0)
      .has_value();
}

class SqlServerWarehouse final : public Warehouse, public Triggered {
 public:
  // A long statement is silent for as long as it takes; both drivers notice a dead peer by
  // keepalives.
  explicit SqlServerWarehouse(const WarehouseOptions& options)
      : server_(options.url, options.cancellation, std::chrono::seconds(0)),
        first_(server_.connect()),
        shared_(server_, Facts::ask(*first_)),
        abilities_{.engine = "sqlserver",
                   .longest_name = shared_.facts.is_babelfish ? 63U : 128U,
                   .wants_indexes = true,
                   .columnar = false,
                   .alters_with_rows = true,
                   .has_grants = true,
                   .binds_views = shared_.facts.is_babelfish,
                   .nests_with = false},
        staging_(staging_schema(options.staging, shared_.facts)),
        run_(std::random_device()()),
        sessions_(std::numeric_limits<std::size_t>::max(), [this] { return open_session(); }) {
    sessions_.take();  // So the first connection is in the pool before any other thread asks.
  }

  [[nodiscard]] const Abilities& abilities() const override { return abilities_; }
  [[nodiscard]] const Dialect& dialect() const override { return shared_.dialect; }
  [[nodiscard]] std::string identity() const override { return shared_.facts.identity; }

  /// T-SQL reserves words after a dot too, and sqlcmd takes double quotes for text.
  [[nodiscard]] std::string name_for_people(const TableName& table) const override {
    return bracketed(table.schema) + "." + bracketed(table.name);
  }

  Lease<Session> session() override {
    Lease<SqlServerSession> lease = sessions_.take();
    return {lease.release(), [give_back = lease.get_deleter()](Session* lent) {
              give_back(dynamic_cast<SqlServerSession*>(lent));
            }};
  }

  std::unique_ptr<Session> lock(const std::vector<TableName>& tables) override {
    std::unique_ptr<SqlServerSession> owner = open_session();
    lock_tables(owner->connection(), shared_, tables);
    create_schema(staging_, !shared_.facts.is_babelfish);
    drop_leftovers(owner->connection(), shared_.facts, "");
    if (!staging_.database.empty()) {
      drop_leftovers(owner->connection(), shared_.facts, staging_.database);
    }
    return owner;
  }

  void set_up(const std::function<void(Session&)>& work) override {
    const Lease<SqlServerSession> leased = sessions_.take();
    Transaction transaction(*leased);
    lock_set_up(leased->connection(), shared_.facts);
    work(*leased);
    transaction.commit();
  }

  /// Nobody has a right to a new schema but those who may read the whole database.
  void create_schemas(const std::set<std::string>& schemas, bool /*closed*/) override {
    for (const std::string& schema : schemas) {
      create_schema({schema, ""}, false);
    }
  }

  std::vector<StoredTable> tables() override {
    return stored_tables(sessions_.take()->connection(), shared_.facts);
  }

  TableName scratch_name(const TableName& target) override {
    return staging_.with_suffix(
        fmt::format("{}{:08x}_{}", scratch_prefix(dialect(), target), run_, ++names_made_));
  }
  /// No table can move to another database, and on Babelfish none to another schema.
  TableName load_name(const TableName& target) override {
    const TableName scratch = scratch_name(target);
    return scratch.database.empty() && !shared_.facts.is_babelfish
               ? scratch
               : TableName{target.schema, scratch.name};
  }
  void discard(const std::vector<TableName>& tables) noexcept override {
    if (tables.empty()) {
      return;
    }
    try {
      const std::string drop = join(tables, "; ", [](const TableName& table) {
        return "drop table if exists " + table_sql(table);
      });
      if (server_.cancellation.requested()) {
        const Cancellation never;
        server_.connect(never)->execute("set lock_timeout 2000; " + drop);
      } else {
        session()->execute(drop);
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): left for the next run.
    }
  }
  void expect(const Columns& /*columns*/, std::int64_t /*rows*/) override {}

  Scan scan(const TableRead& read) override {
    Scan scan{storable(read.columns), {}};
    std::vector<odbc::Field> fields;
    for (const Column& column : scan.columns) {
      // The column is stored as its source has it, even where it is read as values of our own.
      Column stored = column;
      stored.relayed = !column.native.empty();
      fields.push_back(field_for(read.expressions.at(fields.size()), stored_type(stored), column));
    }
    scan.parts.emplace_back(
        [this, fields, columns = scan.columns, rest = from(read.table, read.where)] {
          const std::shared_ptr<SqlServerSession> leased = sessions_.take();
          return odbc::read_rows({leased, &leased->connection()}, fields, rest, columns);
        });
    return cast_to(read.columns, scan, shared_);
  }

  std::int64_t count(const TableName& table, const std::string& where) override {
    return session()->count("select count_big(*)" + from(table, where));
  }

  bool erase_old_values(const std::vector<TableName>& tables) override {
    // Babelfish has no T-SQL for it, and leaves it to autovacuum.
    for (const TableName& table : shared_.facts.is_babelfish ? std::vector<TableName>{} : tables) {
      // The planner's statistics hold values too.
      session()->execute(fmt::format(
          "alter table {0} rebuild; alter index all on {0} rebuild; update statistics {0}",
          table_sql(table)));
    }
    return true;
  }

  void grant(const std::string& schema, const std::vector<std::string>& readers) override {
    set_up([&](Session& leased) {
      for (const std::string& reader : readers) {
        leased.execute(fmt::format("grant select on schema::{} to {}", quote_name(schema),
                                   quote_name(reader)));
      }
    });
  }

  std::vector<Finding> check(
      const std::vector<std::string>& schemas,
      const std::map<std::string, std::vector<std::string>>& grants) override;

  void query(const std::string& sql, TextSink& sink) override { print_query(server_, sql, sink); }
  void query_to_parquet(const std::string& sql, const std::string& file) override {
    write_query_to_parquet(server_, sql, file);
  }

 private:
  [[nodiscard]] const Shared& shared() const override { return shared_; }

  static std::string from(const TableName& table, const std::string& where) {
    return " from " + table_sql(table) + " t" + where_clause(where);
  }

  std::unique_ptr<SqlServerSession> open_session() {
    return std::make_unique<SqlServerSession>(first_ ? std::move(first_) : server_.connect(),
                                              shared_);
  }

  /// A denial binds even db_datareader, but never the schema's owner.
  void create_schema(const TableName& schema, bool denied) {
    if (has_schema(*session(), schema)) {
      return;
    }
    set_up([&](Session& leased) {
      if (!has_schema(leased, schema)) {
        leased.execute(within(schema, "create schema " + quote_name(schema.schema)));
        if (denied) {
          leased.execute(
              within(schema, "deny select on schema::" + quote_name(schema.schema) + " to public"));
        }
      }
    });
  }

  Server server_;
  std::unique_ptr<odbc::Connection> first_;
  Shared shared_;
  Abilities abilities_;
  TableName staging_;
  unsigned run_;
  Pool<SqlServerSession> sessions_;
  std::atomic<int> names_made_{0};
};

std::vector<Finding> SqlServerWarehouse::check(
    const std::vector<std::string>& schemas,
    const std::map<std::string, std::vector<std::string>>& grants) {
  std::vector<Finding> findings{{"warehouse", true, shared_.facts.description}};
  const std::string& why = shared_.why_no_bulk_copy();
  findings.push_back({"warehouse", true,
                      why.empty()
                          ? "rows are loaded by bulk copy"
                          : "rows are loaded by INSERT, which is slower than bulk copy: " + why});
  const Lease<Session> leased = session();
  std::set<TableName> needed{staging_};
  for (const std::string& schema : schemas) {
    needed.insert({schema, ""});
  }
  // So many roles and owners can give these rights that only trying tells. It is rolled back.
  for (const TableName& schema : needed) {
    try {
      const Transaction trial(*leased);
      if (!has_schema(*leased, schema)) {
        leased->execute(within(schema, "create schema " + quote_name(schema.schema)));
      }
      leased->execute("create table " + table_sql(schema.with_suffix(scratch_name(schema).name)) +
                      " (id int)");
    } catch (const Error& error) {
      if (error.spreads) {
        throw;
      }
      findings.push_back(
          {"warehouse", false,
           "cannot create tables in the schema " + schema.schema + ": " + error.message,
           "As the database's owner: grant create table, create schema to this user, and control "
           "on that "
           "schema if it exists."});
    }
  }
  for (const auto& [schema, readers] : grants) {
    for (const std::string& reader : readers) {
      if (!leased->fetch("select database_principal_id(" + literal(reader) + ")").at(0).at(0)) {
        findings.push_back(
            {"warehouse", false,
             "the grants on " + schema + " name " + reader + ", which is no role or user",
             "Create it, or remove it from grants."});
      }
    }
  }
  return findings;
}

}  // namespace

std::unique_ptr<Warehouse> open_warehouse(const WarehouseOptions& options) {
  return std::make_unique<SqlServerWarehouse>(options);
}

}  // namespace martsync::sqlserver
