#pragma once

#include <memory>
#include <string>

#include "connectors/sqlserver/feed_parts.h"

namespace martsync::sqlserver {

/// One of the two records that the server can keep of a table's changes. Each is read in the
/// snapshot, so that no clean-up can come between the check of a position and the read.
class ChangeRecord {
 public:
  virtual ~ChangeRecord() = default;

  /// One word, which begins its positions.
  [[nodiscard]] virtual std::string name() const = 0;
  /// Throws if it does, and we may not read it.
  virtual bool covers(const SourceTable& table) = 0;
  /// A query for one value that changes with each change that it records.
  [[nodiscard]] virtual std::string latest() const = 0;

  // As in ChangeFeed.
  virtual std::string position(FeedSnapshot& snapshot, const SourceTable& table) = 0;
  virtual std::string why_untrusted(FeedSnapshot& snapshot, const SourceTable& table,
                                    const std::string& position) = 0;
  /// Returns the next position.
  virtual std::string read(FeedSnapshot& snapshot, const FeedRead& table,
                           const std::string& position) = 0;
};

std::unique_ptr<ChangeRecord> change_tracking(const FeedControl& control);
std::unique_ptr<ChangeRecord> change_data_capture(const FeedControl& control);

}  // namespace martsync::sqlserver
