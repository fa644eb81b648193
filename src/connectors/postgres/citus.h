#pragma once

#include <string>
#include <utility>
#include <vector>

#include "connectors/postgres/dialect.h"
#include "connectors/postgres/session.h"

/// Citus: a PostgreSQL server, the coordinator, that keeps some tables on others, its workers.
namespace martsync::postgres {

/// A condition on `c`, a row of pg_class, that any server can judge: its rows are on workers.
inline constexpr const char* is_on_workers =
    "exists (select from pg_trigger t join pg_proc f on f.oid = tgfoid "
    "where tgrelid = c.oid and proname = 'citus_truncate_trigger')";

/// Such as "Citus 13.2-1 with 2 workers"; empty where the database lacks the extension.
std::string describe_citus(Connection& connection);

/// Gives the workers our settings for the rest of the open transaction, which they would otherwise
/// take from their own files.
void share_settings(Connection& connection);

/// Fills in the distribution of each table that has one.
void add_distributions(Session& session, std::vector<StoredTable>& tables);

class CitusDialect final : public PostgresDialect {
 public:
  explicit CitusDialect(std::string staging) : staging_(std::move(staging)) {}

  [[nodiscard]] bool shards_by(const std::string& type) const override;
  [[nodiscard]] std::string fetched(const std::string& relation,
                                    const std::string& columns) const override;
  [[nodiscard]] std::string row_hash_on_shards(const Expressions& row) const override;

  /// Creates the function behind `row_hash_on_shards`, unless it is there.
  void create_row_hash(Warehouse& warehouse) const;

 private:
  std::string staging_;
};

}  // namespace martsync::postgres
