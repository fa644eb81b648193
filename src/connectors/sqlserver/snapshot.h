#pragma once

#include <memory>
#include <vector>

#include "connectors/sqlserver/catalog.h"

namespace martsync::sqlserver {

/// What a feed needs of a snapshot. All of it goes through the one connection that sees every table
/// at the instant.
class FeedSnapshot : public Snapshot {
 public:
  [[nodiscard]] virtual const Relation& relation(const Selection& selection) const = 0;
  /// Changes when the database is restored, or is another.
  [[nodiscard]] virtual const std::string& history() const = 0;

  /// A query that concerns `table`.
  virtual TextTable fetch(const TableName& table, const std::string& sql) = 0;
  /// These columns of `from`, which follows FROM and calls something by the table's own name. After
  /// them comes the integer `extra`, unless that is empty.
  virtual Scan scan_from(const SourceTable& table, const Columns& columns, const std::string& from,
                         const std::string& extra) = 0;
};

/// Reads `relations` through `leader` and up to `connections - 1` more.
std::unique_ptr<Snapshot> take_snapshot(std::unique_ptr<odbc::Connection> leader,
                                        const Server& server, const Facts& facts,
                                        std::vector<Relation> relations, std::size_t connections);

}  // namespace martsync::sqlserver
