#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "connectors/mysql/binlog_statement.h"
#include "connectors/mysql/binlog_table.h"

namespace martsync::mysql {

/// One read of the log: gives each event to the tables that it concerns.
class BinlogReader {
 public:
  struct Follower {
    const FeedRead& read;
    const Definition& definition;
    LogPosition position;  ///< Only its bystanders are kept up.
    BinlogTable table;
    bool in_transaction = false;  ///< The current transaction has rows of it.
    /// XA transactions whose keys it has read again, and where each begins.
    std::map<std::string, LogPlace> prepared{};
    /// MariaDB counts an XA commit as done a moment before a snapshot can see it. So the next read
    /// starts here, if this is earlier, and goes over each such transaction once more.
    LogPlace unsure_from{UINT64_MAX, 0};

    [[nodiscard]] const TableName& name() const { return read.selection.table.name; }
  };

  BinlogReader(FeedSnapshot& snapshot, bool folds_names)
      : snapshot_(snapshot), window_(snapshot.log_window.value()), folds_names_(folds_names) {}

  void add(const FeedRead& read, const Definition& definition, LogPosition position);
  [[nodiscard]] const std::deque<Follower>& followers() const { return followers_; }

  /// Reads to the end of the snapshot's window. Or, as ChangeFeed::read may, stops at an earlier
  /// commit and returns false.
  bool read(BinlogStream& stream, std::int64_t enough_bytes);

  /// It has passed a statement after which a Definition may be out of date.
  [[nodiscard]] bool saw_definitions() const { return saw_definitions_; }

 private:
  /// A table that row events refer to by a number.
  struct Mapped {
    std::string map;  ///< The event that describes it.
    std::size_t columns_at = 0;
    std::vector<LoggedColumn> columns{};  ///< Read when they are first needed.
    std::vector<Follower*> followers{};
    std::vector<std::pair<Follower*, const Cascade*>> cascades{};
  };

  /// Calls `visit` for each follower that has yet to see the current event.
  template <typename Visit>
  void for_each_behind(const Visit& visit);
  [[nodiscard]] bool is_behind(const Follower& follower) const;
  [[nodiscard]] bool may_stop() const;

  void take(const LogEvent& event);
  void take_map(const LogEvent& event);
  void take_rows(const LogEvent& event);
  void take_statement(const LoggedStatement& statement);
  void take_statement(const LoggedStatement& statement, Follower& follower);
  void take_xa_commit(const std::string& xid, Follower& follower) const;
  void take_prepare(const LogEvent& event);
  void stop(const Follower& follower, const std::string& what) const;

  FeedSnapshot& snapshot_;
  LogWindow window_;
  bool folds_names_;
  std::deque<Follower> followers_;
  std::map<std::uint64_t, Mapped> mapped_;
  LogPlace place_;
  LogPlace begun_at_;  ///< The start of the current transaction.
  std::int64_t given_bytes_ = 0;
  bool in_xa_ = false;
  std::string xid_;
  bool saw_definitions_ = false;
};

}  // namespace martsync::mysql
