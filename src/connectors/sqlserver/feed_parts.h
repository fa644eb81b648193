#pragma once

#include <memory>
#include <string>

#include "connectors/change_feed.h"
#include "connectors/sqlserver/snapshot.h"

/// What the triggers, Change Tracking and change data capture have in common.
namespace martsync::sqlserver {

/// A feed's own connection, outside any snapshot of a run.
struct FeedControl {
  explicit FeedControl(const FeedOptions& options);

  /// Throws unless a table and the record of its changes can be read at one instant. From then on
  /// this connection waits for no writer.
  void require_snapshots() const;

  Server server;
  std::unique_ptr<odbc::Connection> connection;
  Facts facts;
};

/// The names of the key, quoted.
std::vector<std::string> key_names(const FeedRead& table);

/// Tells the sink that the keys which the query `dirty` gives, under their own names, are gone; and
/// then of the rows that have them.
void read_again(FeedSnapshot& snapshot, const FeedRead& table, const std::string& dirty);

}  // namespace martsync::sqlserver
