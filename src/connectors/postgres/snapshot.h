#pragma once

#include <memory>
#include <vector>

#include "connectors/postgres/readers.h"
#include "connectors/postgres/visibility.h"

namespace martsync::postgres {

/// What a feed needs of a snapshot.
class SharedSnapshot : public Snapshot {
 public:
  [[nodiscard]] virtual const Visibility& visibility() const = 0;
  /// Its database_identity.
  [[nodiscard]] virtual const std::string& server() const = 0;
  [[nodiscard]] virtual const Relation& relation(const TableName& name) const = 0;
  virtual Readers& readers() = 0;
};

/// Takes a snapshot's leader once that has ended.
using GiveBack = std::function<void(std::unique_ptr<Connection>)>;

/// Locks `wanted` against rewrites and takes a snapshot on `leader`, which up to `connections` - 1
/// more connections share as they are needed.
std::unique_ptr<Snapshot> take_snapshot(std::unique_ptr<Connection> leader,
                                        const ConnectionOptions& options, std::size_t connections,
                                        const std::vector<Relation>& wanted,
                                        GiveBack give_back = {});

}  // namespace martsync::postgres
