#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "connectors/change_feed.h"
#include "martsync/text_table.h"

namespace martsync {

/// Triggers, on a server that cannot say which transactions a snapshot sees.
///
/// Each followed table has a table of entries. One has an `id` above 0; a row's key in `k0`, `k1`
/// and so on, or NULL to say only that the table has changed; and in `delta` the number of rows
/// that it gained. A read takes every entry that its snapshot shows, and just those are deleted
/// once it is acknowledged, so the order of commits makes no difference. To take one twice does no
/// harm. The row with the id 0 has in `delta` the stamp of the position that was purged last.
///
/// A truncate or a bulk load fires no trigger, but shows when the deltas do not add up to the
/// count.
class EntryFeed : public ChangeFeed {
 public:
  /// Begins the name of all that such a feed puts in a source.
  static constexpr const char* prefix = "_martsync_changes_";

  Faults attach(const std::vector<Followed>& tables, const std::vector<TableName>& others) final;
  std::string position(Snapshot& snapshot, const SourceTable& table) final;
  std::string why_untrusted(Snapshot& snapshot, const SourceTable& table,
                            const std::string& position) final;
  bool read(Snapshot& snapshot, std::vector<FeedRead>& tables, std::int64_t enough_bytes) final;
  bool has_news() final;
  void acknowledge(const Positions& positions) final;
  std::vector<std::string> detach(bool every_project) final;

 protected:
  /// A trigger, a table or the like, whose name starts with `entries_name`.
  struct Part {
    std::string kind;
    std::string name;
    std::string fires_on;  ///< The table of a trigger, unless it is disabled.
    std::string sql;       ///< Makes one that is wanted, and drops one that is installed.
    std::string made{};    ///< Of one that is installed: changes if it was off for a while.
  };

  explicit EntryFeed(const FeedOptions& options);

  [[nodiscard]] std::string own_prefix() const { return prefix + id_; }
  [[nodiscard]] std::string entries_name(const TableName& table) const;
  /// `k0 as NAME, ...`, to select a key from the entries.
  static std::string noted_as(const std::vector<std::string>& quoted_names);

  /// In the order in which they are made. A change to any of them changes the name of one.
  virtual std::vector<Part> wanted(const Followed& table) = 0;
  /// Those of every project, in the order in which they can be dropped.
  virtual std::vector<Part> installed() = 0;
  /// Gives up, with an error that can pass, rather than keep a writer waiting behind it.
  virtual void alter(const std::string& sql) = 0;

  /// The table of entries in SQL.
  [[nodiscard]] virtual std::string entries(const TableName& table) const = 0;
  /// Outside any snapshot. It waits for no writer.
  virtual TextTable fetch(const std::string& sql) = 0;
  virtual TextTable fetch(Snapshot& snapshot, const TableName& table, const std::string& sql) = 0;
  /// A query for the first `count` rows of `select REST`.
  [[nodiscard]] virtual std::string first_rows(const std::string& rest,
                                               std::size_t count) const = 0;
  /// Deletes the entries whose ids are in the list `ids`, and locks no other.
  [[nodiscard]] virtual std::string deletion(const TableName& table,
                                             const std::string& ids) const = 0;
  /// What `statements` does through `fetch` is done wholly or not at all.
  virtual void transact(const std::function<void()>& statements) = 0;

  /// Changes whenever the source may have been put back to an earlier state.
  virtual std::string era(Snapshot& snapshot) = 0;
  /// Tells the sink of the rows whose keys are in `from`, which is a table and a condition on it.
  virtual void read_dirty(Snapshot& snapshot, const FeedRead& table, const std::string& from) = 0;

 private:
  using Clock = std::chrono::steady_clock;
  using Ids = std::vector<std::int64_t>;
  struct Position;
  struct Tally;

  /// An attached table.
  struct Reading {
    std::vector<std::string> key;  ///< That which its triggers note.
    std::string setup;             ///< Its triggers, as they were before any snapshot.
    std::string position{};        ///< The last that was given out.
    Ids taken{};                   ///< The entries before it that are yet to be purged, in order.
    bool is_purged = true;
    Clock::time_point count_due{};
  };

  void install(const Followed& table, const std::vector<Part>& own);
  void alter_between_writers(const std::string& sql);
  std::string setup_of(const TableName& table);
  Tally tally(Snapshot& snapshot, const TableName& table);
  void read_table(Snapshot& snapshot, FeedRead& table);
  std::int64_t count_rows(Snapshot& snapshot, const SourceTable& table);
  Ids list_ids(const TableName& table, const std::function<TextTable(const std::string&)>& ask);
  std::string give(Snapshot& snapshot, const TableName& table, const Tally& now, std::int64_t rows);
  void purge(const TableName& table, const Ids& ids, std::int64_t stamp);

  std::string id_;
  const Cancellation& cancellation_;
  std::map<TableName, Reading> readings_;
  std::vector<Part> parts_;
  Clock::time_point parts_due_{};
};

}  // namespace martsync
