#pragma once

#include <memory>
#include <set>
#include <vector>

#include "connectors/mysql/catalog.h"
#include "data/pool.h"

namespace martsync::mysql {

/// Writers queue behind a lock that is being waited for, so the wait is as short as can be asked.
void be_impatient(Connection& connection, bool impatient);

/// The connections that read one instant of the source.
///
/// These servers cannot hand a snapshot on. But snapshots that begin while nobody can write a table
/// agree on that table, so the large ones are locked for that moment, where the user may lock them
/// and they are not busy. Everything else is the first connection's to read.
class Readers {
 public:
  /// Starts the snapshot on `leader`, and describes `relations` again as they are in it. Those that
  /// cannot be read get a fault. At most `most` connections are open at once, and `most_reading`
  /// of them stay.
  Readers(std::unique_ptr<Connection> leader, const ConnectionOptions& options, std::size_t most,
          std::size_t most_reading, std::vector<Relation>& relations);

  /// Just `leader`, whose snapshot has begun.
  explicit Readers(std::unique_ptr<Connection> leader);

  /// Waits for the connection that sees every table at the instant.
  Lease<Connection> take_leader() { return pool_.take(leader_); }
  /// Waits for a connection that sees `relation` at the instant.
  Lease<Connection> take(const Relation& relation);

 private:
  const Connection* leader_;
  std::set<TableName> shared_;
  Pool<Connection> pool_{0, nullptr};
};

}  // namespace martsync::mysql
