#include "connectors/postgres/citus_session.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "connectors/postgres/citus.h"
#include "data/sql_text.h"
#include "data/tuning.h"

namespace martsync::postgres {
namespace {

constexpr const char* written_on_workers = R"(
select relation::regclass from pg_locks join pg_dist_partition on logicalrelid = relation
where pid = pg_backend_pid() group by relation
having bool_or(mode = 'RowExclusiveLock') and not bool_or(mode = 'AccessExclusiveLock'))";

constexpr const char* awaited_commits = R"(
select success, unnest(array(
  select gid from pg_dist_transaction where gid = any(string_to_array(result, ' '))) || ''::text)
from run_command_on_workers($$select coalesce(string_agg(gid, ' '), '') from pg_prepared_xacts$$))";

constexpr const char* distribution_facts = R"(
select exists (select from pg_attribute where attrelid = {table}::regclass and attname = {column}),
  exists (select from pg_dist_partition join pg_attribute other on other.attrelid = logicalrelid
    join pg_attribute own using (atttypid, attcollation)
    where logicalrelid = to_regclass({beside}) and own.attrelid = {table}::regclass
      and own.attname = {column} and case when partmethod = 'h'
        then other.attname = column_to_column_name(logicalrelid, partkey) end),
  pg_relation_size({table}) > 0 or exists (select from pg_inherits where inhparent = {table}::regclass))";

Error passing_fault(const std::string& message, const std::string& hint) {
  Error error(message, hint);
  error.retry = Error::Retry::Later;
  error.spreads = true;
  return error;
}

}  // namespace

CitusSession::CitusSession(const ConnectionOptions& options, const Dialect& dialect)
    : PostgresSession(options, dialect), cancellation_(options.cancellation) {
  connection().execute(
      "set citus.enable_repartition_joins = on; set client_min_messages = warning");
}

std::int64_t CitusSession::execute(const std::string& sql) {
  std::int64_t rows = 0;
  within_transaction([&] { rows = PostgresSession::execute(sql); });
  return rows;
}

TextTable CitusSession::fetch(const std::string& select) {
  TextTable rows;
  within_transaction([&] { rows = PostgresSession::fetch(select); });
  return rows;
}

std::int64_t CitusSession::load(const TableName& table, const Scan& scan, Rows& rows) {
  std::int64_t stored = 0;
  within_transaction([&] { stored = PostgresSession::load(table, scan, rows); });
  return stored;
}

void CitusSession::start_reading(const std::string& copy) {
  open();
  PostgresSession::start_reading(copy + "; commit");
}

void CitusSession::begin() {
  open();
  // Over several connections to one worker, a statement can miss, with no error, the rows that
  // the transaction has written to a reference table.
  connection().execute(
      "set local synchronous_commit to default; set local citus.multi_shard_modify_mode = "
      "'sequential'");
}

void CitusSession::commit() {
  hold_readers_off();
  close();
}

void CitusSession::analyze(const TableName& table) {
  // Citus cannot reach the coordinator's own shards for this once a transaction has used them.
  if (!connection().in_transaction() ||
      fetch(fmt::format("select from pg_dist_shard join pg_dist_placement using (shardid) where "
                        "groupid = 0 and logicalrelid = {}::regclass",
                        quote_text(dialect().table(table))))
          .empty()) {
    PostgresSession::analyze(table);
  }
}

void CitusSession::distribute(const TableName& table, const Distribution& distribution) {
  if (distribution.is_local()) {
    return;
  }
  const std::string name = quote_text(dialect().table(table));
  const std::string column = quote_text(distribution.column);
  const std::string beside = quote_text(dialect().table(distribution.beside));
  within_transaction([&] {
    const TextRow facts = fetch(fmt::format(distribution_facts, fmt::arg("table", name),
                                            fmt::arg("column", column), fmt::arg("beside", beside)))
                              .at(0);
    execute(facts[0] == "t"
                ? fmt::format("select create_distributed_table({}, {}, colocate_with => {})", name,
                              column, facts[1] == "t" ? beside : "'default'")
                : "select create_reference_table(" + name + ")");
    if (facts[2] == "t") {
      drop_local_rows(table);
    }
  });
}

void CitusSession::drop_local_rows(const TableName& table) {
  execute(
      fmt::format("select truncate_local_data_after_distributing_table(logicalrelid) from "
                  "pg_dist_partition where logicalrelid = {}::regclass",
                  quote_text(dialect().table(table))));
}

void CitusSession::await_workers() {
  const auto deadline = std::chrono::steady_clock::now() + lock_wait();
  // Other runs go on committing, so only what was awaited at the first look counts.
  std::optional<std::vector<std::string>> awaited;
  for (;; cancellation_.sleep(std::chrono::milliseconds(50))) {
    std::vector<std::string> still;
    for (const TextRow& row : connection().fetch(awaited_commits)) {
      if (row[0] != "t") {
        throw passing_fault("a worker of the warehouse does not answer",
                            "select * from citus_check_cluster_node_health() shows which.");
      }
      if (const std::string name = row[1].value_or("");
          !name.empty() && (!awaited || std::ranges::contains(*awaited, name))) {
        still.push_back(name);
      }
    }
    if (still.empty()) {
      return;
    }
    if (std::chrono::steady_clock::now() >= deadline) {
      throw passing_fault("a worker of the warehouse has yet to finish an earlier commit",
                          "Citus sees to that within a minute. To hasten it, as a superuser: "
                          "select recover_prepared_transactions()");
    }
    awaited = std::move(still);
  }
}

void CitusSession::open() {
  connection().execute("begin isolation level read committed");
  share_settings(connection());
}

void CitusSession::close() {
  // A worker that is lost once the coordinator has committed gives no error, only a warning.
  const std::size_t before = connection().notices();
  PostgresSession::commit();
  if (connection().notices() > before) {
    await_workers();
  }
}

void CitusSession::within_transaction(const std::function<void()>& work) {
  const bool own = !connection().in_transaction();
  try {
    if (own) {
      open();
    }
    work();
    if (own) {
      close();
    }
  } catch (const Error& error) {
    if (own) {
      roll_back();
    }
    if (error.message.contains("partition column") && error.message.contains("NULL")) {
      throw Error("a row has NULL in the column that it is distributed by",
                  "Nothing was changed. Leave such rows out, or distribute it by another column.");
    }
    throw;
  } catch (...) {
    if (own) {
      roll_back();
    }
    throw;
  }
}

/// Workers commit one after another, and a query has no snapshot that covers them all. So no query
/// may run on a written table meanwhile. A lock is waited for only while no other is held, so that
/// no reader is ever ended as a deadlock.
void CitusSession::hold_readers_off() {
  TextTable tables = connection().fetch(written_on_workers);
  if (tables.empty()) {
    return;
  }
  const auto deadline = std::chrono::steady_clock::now() + lock_wait();
  connection().execute("savepoint martsync_readers");
  for (auto table = tables.begin(); table != tables.end();) {
    const std::string name = table->at(0).value_or("");
    const bool first = table == tables.begin();
    if (try_lock(name, first)) {
      ++table;
      continue;
    }
    if (first || std::chrono::steady_clock::now() >= deadline) {
      Error error("a query on " + name + " has not ended, and a commit must wait for that",
                  "Nothing was changed. MARTSYNC_LOCK_WAIT sets how many seconds it waits.");
      error.retry = Error::Retry::Later;
      throw error;
    }
    connection().execute("rollback to martsync_readers");
    std::iter_swap(tables.begin(), table);
    table = tables.begin();
  }
}

/// Without `wait`, it looks a few times for a gap between readers.
bool CitusSession::try_lock(const std::string& table, bool wait) {
  constexpr int most_looks = 10;
  connection().execute("savepoint martsync_lock");
  for (int look = 0; look < (wait ? 1 : most_looks); ++look) {
    try {
      connection().execute(
          fmt::format("set local citus.enable_ddl_propagation = off; lock table {}{}", table,
                      wait ? "" : " nowait"));
      return true;
    } catch (const Error& error) {
      if (error.code != "55P03") {
        throw;
      }
    }
    connection().execute("rollback to martsync_lock");
    cancellation_.sleep(std::chrono::milliseconds(10));
  }
  return false;
}

}  // namespace martsync::postgres
