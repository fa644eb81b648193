#pragma once

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "connectors/change_feed.h"
#include "connectors/mysql/binlog_values.h"
#include "connectors/mysql/snapshot.h"

namespace martsync::mysql {

/// Hands one table's logged changes to its sink, for the length of one read. A row that the log
/// cannot give is read from the snapshot by its key.
class BinlogTable {
 public:
  /// How far a change can be taken at its word.
  enum class Trust : std::uint8_t {
    Whole,
    Repeated,  ///< The copy may have it already.
    KeyAlone,  ///< The snapshot may not have it, now or ever.
  };

  BinlogTable(const FeedRead& read, FeedSnapshot& snapshot, const Definition& definition);

  void take(const LogEvent& event, const std::vector<LoggedColumn>& columns, Trust trust);
  /// Hands over all that it still holds.
  void finish();

  /// Some of its rows are as the snapshot has them, or are yet to be read from it.
  [[nodiscard]] bool needs_snapshot() const { return needs_snapshot_; }

 private:
  struct Output {
    std::size_t place;  ///< In a logged row.
    ValueDecoder decoder;
    bool in_key;
  };
  /// Rows on their way to the sink.
  struct Pending {
    std::optional<Batch> batch;
    std::vector<Vector> vectors;
    std::vector<bool> gone;
    std::size_t bytes = 0;

    [[nodiscard]] bool is_full() const {
      return gone.size() == Batch::capacity || bytes >= Batch::full_at_bytes;
    }
  };

  void lay_out(const std::vector<LoggedColumn>& columns);
  void take_keyed(RowEvent& change, Trust trust);
  bool put(const LoggedRow& row, bool key_alone, bool gone, Pending& into);
  bool add(const LoggedRow& row, bool gone);
  void mark_stale(const LoggedRow& row);
  void hand_over(Pending& pending);
  void read_stale();

  const FeedRead& read_;
  FeedSnapshot& snapshot_;
  const Definition& definition_;
  /// The log cannot judge a filter, nor show that a key of the user's choosing is unique.
  bool reads_again_;
  bool needs_snapshot_ = false;
  std::vector<LoggedColumn> columns_;
  std::vector<Output> outputs_;
  std::vector<std::size_t> key_;  ///< Places in `outputs_`.
  Pending rows_;
  Pending stale_;
  std::unordered_set<std::string> stale_keys_;
};

}  // namespace martsync::mysql
