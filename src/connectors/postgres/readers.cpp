#include "connectors/postgres/readers.h"

#include <fmt/format.h>

#include "data/sql_text.h"
#include "data/tuning.h"

namespace martsync::postgres {

const char* const begin_reading = "begin isolation level repeatable read read only";

Readers::Readers(std::unique_ptr<Connection> leader, const ConnectionOptions& options,
                 std::size_t most)
    : leader_(leader.get()),
      snapshot_id_(leader->fetch("select pg_export_snapshot(); savepoint part")[0][0].value_or("")),
      pool_(most, [this, options] {
        auto connection = std::make_unique<Connection>(options);
        connection->execute(fmt::format(
            "{}; set transaction snapshot {}; set local lock_timeout = '{}s'; savepoint part",
            begin_reading, quote_text(snapshot_id_), lock_wait().count()));
        return connection;
      }) {
  pool_.add(std::move(leader));
}

TextTable Readers::fetch(const Relation& relation, const std::string& statement) {
  TextTable result;
  run(relation, statement,
      [&](Connection& connection, const std::string& sql) { result = connection.fetch(sql); });
  return result;
}

std::shared_ptr<Connection> Readers::start_copy(const Relation& relation,
                                                const std::string& statement) {
  return run(relation, statement,
             [](Connection& connection, const std::string& sql) { connection.start_copy(sql); });
}

void Readers::each_row(const std::string& statement, const std::vector<Parameter>& parameters,
                       const std::function<void(std::string)>& each) {
  const Lease<Connection> connection = pool_.take(leader_);
  connection->execute("rollback to part");
  connection->stream_binary(statement, parameters, each);
}

std::unique_ptr<Connection> Readers::release_leader() {
  const Lease<Connection> connection = pool_.take(leader_);
  connection->execute("rollback");
  return std::make_unique<Connection>(std::move(*connection));
}

Lease<Connection> Readers::run(const Relation& relation, const std::string& statement,
                               const std::function<void(Connection&, const std::string&)>& send) {
  // The first rollback clears an earlier failure; the second lets go of the statement's locks.
  const auto script = [&](const std::string& lock) {
    return fmt::format("rollback to part; {}{}; rollback to part", lock, statement);
  };
  Lease<Connection> connection = relation.lock.empty() ? pool_.take(leader_) : take_any();
  if (connection.get() != leader_) {
    try {
      send(*connection, script("lock table " + relation.lock + " in access share mode nowait; "));
      return connection;
    } catch (const Error& error) {
      // An ALTER is waiting for the leader's lock. To queue behind it would be to wait for ever.
      if (error.code != "55P03") {
        throw;
      }
    }
    connection.reset();
    connection = pool_.take(leader_);
  }
  send(*connection, script(""));
  return connection;
}

Lease<Connection> Readers::take_any() {
  if (!leader_only_) {
    try {
      return pool_.take();
    } catch (const Error& error) {
      // A role's connection limit, or a balancer that led to another server: one reader will do.
      if (error.cause == Error::Cause::Cancelled) {
        throw;
      }
      leader_only_ = true;
    }
  }
  return pool_.take(leader_);
}

}  // namespace martsync::postgres
