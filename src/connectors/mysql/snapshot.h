#pragma once

#include <memory>
#include <vector>

#include "connectors/mysql/binlog_position.h"
#include "connectors/mysql/catalog.h"
#include "data/pool.h"

namespace martsync::mysql {

/// What a feed needs of a snapshot.
class FeedSnapshot : public Snapshot {
 public:
  [[nodiscard]] virtual const Relation& relation(const Selection& selection) const = 0;
  /// The connection that sees every table at the instant.
  virtual Lease<Connection> leader() = 0;
  /// The rows that have the keys in the first `count` rows of `values`, which has one vector for
  /// each column of `key`.
  virtual Scan look_up(const Selection& selection, const Columns& columns, const Columns& key,
                       const std::vector<Vector>& values, std::size_t count) = 0;

  /// Where it lies in the binary log, once a feed has found that out.
  std::optional<LogWindow> log_window;
};

/// Reads through `leader` alone, whose snapshot has begun, and at its end moves that to `home`.
std::unique_ptr<FeedSnapshot> borrow_snapshot(std::unique_ptr<Connection> leader,
                                              std::vector<Relation> relations,
                                              std::unique_ptr<Connection>& home);

/// At most `most` connections are open at once, `leader` included, and `most_reading` of them read.
std::unique_ptr<Snapshot> take_snapshot(std::unique_ptr<Connection> leader,
                                        const ConnectionOptions& options, std::size_t most,
                                        std::size_t most_reading, std::vector<Relation> wanted);

}  // namespace martsync::mysql
