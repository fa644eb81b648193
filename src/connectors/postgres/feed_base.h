#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "connectors/change_feed.h"
#include "connectors/postgres/snapshot.h"

namespace martsync::postgres {

inline std::string text_at(const TextRow& row, std::size_t index) {
  return row.at(index).value_or("");
}

/// A recursive query's first words: `tree(root, oid)` pairs each table of the array `{}` with
/// itself and with its partitions at any depth.
extern const char* const partition_tree;

/// Runs `work` in a transaction while nobody else is writing `table`, so that each transaction
/// writes it wholly before that or wholly after. Writers wait for a moment at most.
void between_writers(Connection& connection, const Cancellation& cancellation,
                     const std::string& table, const std::function<void()>& work);

/// What the log and the triggers have in common.
class FeedBase : public ChangeFeed {
 public:
  std::unique_ptr<Snapshot> snapshot(const std::vector<SourceTable>& tables) override;

 protected:
  /// What must stay the same for a table's position to hold. Each is a word.
  struct Marks {
    std::string server;   ///< The cluster, its timeline and the database.
    std::string storage;  ///< Its files and partitions.
    std::string setup;    ///< What makes its changes reach the feed.
    std::string started;  ///< This run of the server. A change is only a reason to look closer.

    [[nodiscard]] std::string text() const;
    void read(std::istream& stream);
    /// Empty if these follow on from `earlier`. `lapse` says what a change of `setup` means.
    [[nodiscard]] std::string why_not(const Marks& earlier, const std::string& lapse) const;
  };

  explicit FeedBase(const FeedOptions& options);

  /// SQL for the text that goes into Marks::setup for `c`, a table or one of its partitions.
  [[nodiscard]] virtual std::string setup_mark() const = 0;
  const Marks& marks(SharedSnapshot& snapshot, const SourceTable& table);

  /// Runs `step` for each table, and returns what it throws for that table alone.
  Faults for_each(const std::vector<Followed>& tables,
                  const std::function<void(const Followed&)>& step);
  void check_is_primary();

  ConnectionOptions options_;
  Connection control_;

 private:
  std::size_t connections_;
  std::unique_ptr<Connection> reader_;  ///< Between snapshots.
  std::map<TableName, Relation> relations_;
  std::string marked_at_;
  std::map<std::string, Marks> marks_;
};

}  // namespace martsync::postgres
