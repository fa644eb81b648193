#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "connectors/postgres/log_stream.h"
#include "connectors/postgres/log_table.h"

namespace martsync::postgres {

/// A message of our own, committed to the log after a snapshot was taken. So every transaction that
/// the snapshot sees lies before it, and has been flushed.
struct Marker {
  Lsn lsn = 0;
  std::string token;
};

/// The transactions that a copy has: those that committed before `lsn`, and those that a snapshot
/// sees. A commit is logged a moment before it is visible, so neither says it alone.
struct Reach {
  Lsn lsn = 0;
  Marker marker;          ///< Of that snapshot.
  Visibility visibility;  ///< Empty where `lsn` says it all.

  /// It has no transaction that committed from here on.
  [[nodiscard]] Lsn end() const {
    return visibility.first_unseen == 0 ? lsn : std::max(lsn, marker.lsn);
  }
  [[nodiscard]] bool has(Lsn commit, std::uint32_t id) const {
    return commit < lsn || (commit < end() && visibility.sees_logged(id));
  }
};

/// Deals a stream's transactions out to tables, one snapshot after another.
class LogReader {
 public:
  struct Table {
    LogTable changes;
    ChangeSink& sink;
    Reach reach;
    std::vector<Oid> relations;  ///< Itself and its partitions.
  };
  struct Outcome {
    Lsn lsn;  ///< Each table now has every transaction that committed before it.
    bool reached;
  };

  LogReader(const ConnectionOptions& options, const std::string& slot,
            const std::string& publication, Lsn start)
      : stream_(options, slot, publication, start), resumes_at_(start) {}

  /// As ChangeFeed::read. The reader is of no more use once this has thrown.
  Outcome read(std::deque<Table>& tables, const Visibility& visibility, const Marker& marker,
               std::int64_t enough_bytes);

  /// Whether it still has every transaction from there on.
  [[nodiscard]] bool can_resume(Lsn lsn) const { return lsn >= resumes_at_; }
  bool has_changes() { return !replay_.empty() || stream_.has_changes(); }
  void acknowledge(Lsn lsn) { stream_.acknowledge(lsn); }

 private:
  class Pass;

  std::string_view next();

  LogStream stream_;
  Lsn resumes_at_;
  std::map<Oid, LoggedRelation> relations_;
  std::uint64_t descriptions_ = 0;
  /// Messages of transactions that committed before the last marker, but after its snapshot.
  std::deque<std::string> replay_;
  std::string replayed_;
};

}  // namespace martsync::postgres
