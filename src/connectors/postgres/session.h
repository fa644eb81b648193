#pragma once

#include "connectors/postgres/connection.h"
#include "connectors/warehouse.h"

namespace martsync::postgres {

class PostgresSession : public Session {
 public:
  PostgresSession(const ConnectionOptions& options, const Dialect& dialect);

  std::int64_t execute(const std::string& sql) override;
  std::int64_t execute_by_key(const std::string& sql) override;
  std::int64_t execute_on(const Columns& columns, Rows& rows, const Statement& statement) override;
  void execute_within(const std::string& sql) override;
  TextTable fetch(const std::string& select) override { return connection_.fetch(select); }
  std::int64_t load(const TableName& table, const Scan& scan, Rows& rows) override;
  bool has_table(const TableName& table) override;
  Columns describe(const TableName& table) override;
  FunctionKind function_kind(const std::string& name) override;

  void begin() override;
  void commit() override;
  void roll_back() noexcept override;

  void move(const TableName& loaded, const TableName& target) override;
  void retype(const TableName& table, const Column& from, const Column& to) override;
  void analyze(const TableName& table) override;

  [[nodiscard]] bool usable() const override {
    return !retired_ && connection_.usable() && !connection_.in_transaction();
  }

  Connection& connection() { return connection_; }
  [[nodiscard]] const Dialect& dialect() const { return dialect_; }
  /// Starts a COPY TO, whose rows are then read from `connection`.
  virtual void start_reading(const std::string& copy) { connection_.start_copy(copy); }
  /// Runs each statement that `select` yields.
  void execute_each(const std::string& select);
  /// It is not lent again.
  void retire() { retired_ = true; }

 private:
  Connection connection_;
  const Dialect& dialect_;
  bool retired_ = false;
};

}  // namespace martsync::postgres
