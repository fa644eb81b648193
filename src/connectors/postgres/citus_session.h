#pragma once

#include <functional>
#include <string>

#include "connectors/postgres/session.h"

namespace martsync::postgres {

/// A session with a Citus coordinator. Every statement runs in a transaction, since only then do
/// the workers get our settings, and a commit returns only once every worker has it.
class CitusSession final : public PostgresSession {
 public:
  CitusSession(const ConnectionOptions& options, const Dialect& dialect);

  std::int64_t execute(const std::string& sql) override;
  TextTable fetch(const std::string& select) override;
  std::int64_t load(const TableName& table, const Scan& scan, Rows& rows) override;
  void start_reading(const std::string& copy) override;

  void begin() override;
  void commit() override;

  void analyze(const TableName& table) override;
  void distribute(const TableName& table, const Distribution& distribution) override;
  /// Removes the rows that a table which is on the workers may have left on the coordinator.
  void drop_local_rows(const TableName& table);

  /// Waits until the workers have every transaction that the coordinator has committed. One that
  /// lost a worker between its two phases is not seen there until Citus has recovered it.
  void await_workers();

 private:
  void open();
  void close();
  /// In the open transaction, or else in one of its own.
  void within_transaction(const std::function<void()>& work);
  void hold_readers_off();
  bool try_lock(const std::string& table, bool wait);

  const Cancellation& cancellation_;
};

}  // namespace martsync::postgres
