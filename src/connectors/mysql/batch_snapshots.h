#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "connectors/mysql/snapshot.h"

namespace martsync::mysql {

/// One snapshot after another on one connection. The catalog is read again only when the definition
/// of a table has changed. It outlives them.
class BatchSnapshots {
 public:
  explicit BatchSnapshots(const ConnectionOptions& options) : options_(options) {}

  std::unique_ptr<FeedSnapshot> take(const std::vector<SourceTable>& tables);

 private:
  struct Known {
    std::string creation;
    Relation relation;
  };

  const ConnectionOptions& options_;
  std::unique_ptr<Connection> connection_;  ///< Between snapshots.
  std::map<TableName, Known> known_;
};

}  // namespace martsync::mysql
