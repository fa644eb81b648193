#pragma once

#include "connectors/warehouse.h"
#include "engine/connection.h"

namespace martsync::duckdb {

/// DuckDB's functions, listed once: to list one takes as long as to list all.
class Functions {
 public:
  FunctionKind kind(Session& session, const std::string& name);

 private:
  std::map<std::string, FunctionKind> kinds_;
};

class DuckDbSession final : public Session {
 public:
  /// `committed` is called after each commit.
  DuckDbSession(
      engine::Database& database, const Dialect& dialect, std::function<void()> committed = [] {});

  std::int64_t execute(const std::string& sql) override { return connection_.execute(sql); }
  std::int64_t execute_on(const Columns& columns, Rows& rows, const Statement& statement) override;
  void execute_within(const std::string& sql) override { connection_.execute_within(sql); }
  TextTable fetch(const std::string& select) override { return connection_.fetch(select); }
  std::int64_t load(const TableName& table, const Scan& scan, Rows& rows) override;
  bool has_table(const TableName& table) override;
  Columns describe(const TableName& table) override;
  FunctionKind function_kind(const std::string& name) override {
    return functions_.kind(*this, name);
  }

  void begin() override { execute("begin"); }
  void commit() override;
  void roll_back() noexcept override;

  void move(const TableName& loaded, const TableName& target) override;
  void prepare_to_alter(const TableName& table) override;
  void alter(const TableName& table, const std::string& sql) override;
  void retype(const TableName& table, const Column& from, const Column& to) override;
  void analyze(const TableName& /*table*/) override {}  // DuckDB keeps statistics as it writes.

  [[nodiscard]] bool usable() const override { return true; }

 private:
  void restore_indexes() noexcept;

  engine::Database& database_;
  const Dialect& dialect_;
  std::function<void()> committed_;
  engine::Connection connection_;
  Functions functions_;
  bool has_indexes_aside_ = false;
};

}  // namespace martsync::duckdb
