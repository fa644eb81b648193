#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "connectors/sqlserver/dialect.h"
#include "connectors/sqlserver/stored.h"
#include "connectors/warehouse.h"
#include "engine/database.h"

namespace martsync::sqlserver {

/// What the sessions of one warehouse share. Any thread may use it.
class Shared {
 public:
  Shared(const Server& reached, Facts known)
      : server(reached), facts(std::move(known)), dialect(facts) {}

  /// Why rows are loaded by INSERT alone; empty if bulk copy is used. The first call tries it.
  const std::string& why_no_bulk_copy();
  /// Turns the values that SQL Server has no type for into their text, and back.
  engine::Database& engine();

  const Server& server;
  const Facts facts;
  const SqlServerDialect dialect;

 private:
  std::mutex mutex_;
  std::optional<std::string> why_no_bulk_copy_;
  std::optional<engine::Database> engine_;
};

/// `columns`, with text in the place of lists, intervals and times with a zone.
Columns storable(Columns columns);

/// The rows of `scan`, cast to the types of `columns`.
Scan cast_to(const Columns& columns, const Scan& scan, Shared& shared);

class SqlServerSession final : public Session {
 public:
  SqlServerSession(std::unique_ptr<odbc::Connection> connection, Shared& shared)
      : connection_(std::move(connection)), shared_(shared) {}

  [[nodiscard]] odbc::Connection& connection() { return *connection_; }

  std::int64_t execute(const std::string& sql) override { return connection_->execute(sql); }
  TextTable fetch(const std::string& select) override { return connection_->fetch(select); }
  std::int64_t load(const TableName& table, const Scan& scan, Rows& rows) override;
  bool has_table(const TableName& table) override;
  Columns describe(const TableName& table) override {
    return stored_columns(*connection_, shared_.facts, table);
  }
  FunctionKind function_kind(const std::string& name) override;

  void execute_within(const std::string& sql) override;

  void begin() override;
  void commit() override;
  void roll_back() noexcept override;

  void move(const TableName& loaded, const TableName& target) override;
  void alter(const TableName& table, const std::string& sql) override;
  void retype(const TableName& table, const Column& from, const Column& to) override;
  /// SQL Server makes the statistics that a statement needs as it plans it.
  void analyze(const TableName& /*table*/) override {}

  [[nodiscard]] bool usable() const override { return connection_->usable(); }

 private:
  std::int64_t store(const std::string& table, const Columns& columns, Rows& rows);

  std::unique_ptr<odbc::Connection> connection_;
  Shared& shared_;
};

}  // namespace martsync::sqlserver
