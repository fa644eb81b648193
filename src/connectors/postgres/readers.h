#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "connectors/postgres/catalog.h"
#include "data/pool.h"

namespace martsync::postgres {

/// Begins each transaction that reads a source.
extern const char* const begin_reading;

/// The connections that share one snapshot.
class Readers {
 public:
  /// `leader` is in the snapshot's transaction, and holds the locks.
  Readers(std::unique_ptr<Connection> leader, const ConnectionOptions& options, std::size_t most);

  /// Each runs `statement`, which reads `relation`. A failure spoils no other statement.
  TextTable fetch(const Relation& relation, const std::string& statement);
  std::shared_ptr<Connection> start_copy(const Relation& relation, const std::string& statement);
  /// Connection::stream_binary, on the leader.
  void each_row(const std::string& statement, const std::vector<Parameter>& parameters,
                const std::function<void(std::string)>& each);

  /// Ends the snapshot, and gives up the leader. Nothing is read after this.
  std::unique_ptr<Connection> release_leader();

 private:
  Lease<Connection> run(const Relation& relation, const std::string& statement,
                        const std::function<void(Connection&, const std::string&)>& send);
  Lease<Connection> take_any();

  const Connection* leader_;
  std::string snapshot_id_;
  std::atomic<bool> leader_only_{false};
  Pool<Connection> pool_;
};

}  // namespace martsync::postgres
