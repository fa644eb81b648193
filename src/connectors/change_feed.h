#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/registry.h"

namespace martsync {

/// A table whose changes a feed is to carry.
struct Followed {
  SourceTable table;
  /// The source's columns that tell the copy's rows apart; empty for a bag of rows. It may be the
  /// user's own choice, which nothing in the source keeps unique or free of NULLs.
  std::vector<std::string> key;
};

/// Takes one table's changes, in the order in which they were made. It masks and stages them, and
/// needs no help to fold them: for each key, the last word stands.
///
/// Every row is whole. A log whose image of a row lacks a cell, or that cannot judge the table's
/// `where`, says that the key is gone and then adds the row as the snapshot has it, if it does. A
/// feed of dirty keys does that for every key. As a read ends at the snapshot, it can be done at
/// any time after the change. A key that changes is the old key gone, then the new row.
///
/// In a bag there are no keys: each row that is gone is whole too, and stands for one copy.
class ChangeSink {
 public:
  virtual ~ChangeSink() = default;

  /// `rows` has FeedRead::columns, and `gone` a flag for each row. Only the key of a row that is
  /// gone is read, but each of its other cells must be set, if only to NULL.
  virtual void add(Batch rows, std::vector<bool> gone) = 0;
  /// The same, from a log that also knows which rows are new: no row had the key of each that is
  /// `fresh` just before, and one had each other's. That can spare a look at the copy.
  virtual void add_exact(Batch rows, std::vector<bool> gone, std::vector<bool> fresh) = 0;
  /// Each reads its scan at once. `keys` has FeedRead::key, and `rows` has FeedRead::columns.
  virtual void add_gone(const Scan& keys) = 0;
  virtual void add_present(const Scan& rows) = 0;

  // Each of these three closes the sink. `why` completes "the table is compared because ...".

  /// The table has changed in a way that this feed never tells row by row.
  virtual void compare(const std::string& why) = 0;
  /// Rows changed unseen, as in a truncate. The table is compared, and the run log says so.
  virtual void heal(const std::string& why) = 0;
  /// The table stays where it was, and fails.
  virtual void fail(const Error& error) = 0;
  /// A closed sink ignores all that it is given.
  [[nodiscard]] virtual bool closed() const = 0;

  /// Runs `work` unless the sink is closed. A failure that is this table's alone, such as a value
  /// that does not decode, is left for a comparison to mend or to report.
  virtual void attempt(const std::function<void()>& work) = 0;
};

/// One table's part in a read.
struct FeedRead {
  Selection selection;  ///< Its table is one of the snapshot's.
  Columns columns;      ///< As for Snapshot::scan, with the same values. One may be there twice.
  Columns key;          ///< Some of `columns`; empty for a bag.
  /// Where the table stands, which `why_untrusted` has accepted. The read moves it on.
  std::string position;
  ChangeSink* sink;
};

/// A source's record of its own changes: its log, or what our triggers write. It is for one
/// thread at a time, and has connections of its own.
///
/// A run calls `attach`; takes a snapshot; gives each table that it reads whole the `position` of
/// that snapshot; has `read` bring each other table up to that same snapshot; commits rows and
/// positions together; and only then calls `acknowledge`. A follower repeats all but the first
/// step. It may be killed between any two, and the warehouse may be put back to any earlier state.
///
/// A position is one line of the feed's own text, for one table, and holds no value of a row.
/// Every snapshot that is passed in is of the same source, taken after `attach`.
class ChangeFeed {
 public:
  /// For each table that a call concerns.
  using Faults = std::map<TableName, Error>;
  using Positions = std::map<TableName, std::string>;

  virtual ~ChangeFeed() = default;

  /// What would keep `attach` from working, with how to mend it. Changes nothing.
  virtual Faults check(const std::vector<Followed>& tables) = 0;

  /// Makes or mends whatever it takes for each change to `tables` that a later snapshot does not
  /// see to reach the feed, and writes nothing where all is well. It stops following every table
  /// that is in neither list. It never makes a write of the application's fail, now or later, and
  /// keeps none waiting for more than a moment. Returns the tables that it cannot follow.
  virtual Faults attach(const std::vector<Followed>& tables,
                        const std::vector<TableName>& others) = 0;

  /// The position of a table that has just the rows which `snapshot` shows.
  virtual std::string position(Snapshot& snapshot, const SourceTable& table) = 0;

  /// Why the feed may lack a change made between `position` and `snapshot`; empty if it has them
  /// all. It was acknowledged or purged past that point, this is another server, a trigger was off
  /// for a while, the table was rewritten. Changes to what SourceTable::fingerprint covers need no
  /// answer. It is asked before each read, and also with no `attach` before it.
  virtual std::string why_untrusted(Snapshot& snapshot, const SourceTable& table,
                                    const std::string& position) = 0;

  /// Gives each table's sink the changes of the transactions that `snapshot` sees and its position
  /// does not, and of no other. Returns true, with each position at the snapshot, even where the
  /// sink was closed.
  ///
  /// Once it has given `enough_bytes` it may return false instead, and is then called again with
  /// the same snapshot: but only between transactions, with every table at one instant, no sink
  /// closed, and no row taken from the snapshot.
  virtual bool read(Snapshot& snapshot, std::vector<FeedRead>& tables,
                    std::int64_t enough_bytes) = 0;

  /// Whether a read might find changes that the last one did not. It waits for nothing and is
  /// asked many times a second. Throws if the source is lost.
  virtual bool has_news() = 0;

  /// A snapshot as Source::snapshot gives, but cheap enough to take for each batch. The last one
  /// has been destroyed. Where this is null, the source is opened anew each time.
  virtual std::unique_ptr<Snapshot> snapshot(const std::vector<SourceTable>& /*tables*/) {
    return nullptr;
  }

  /// The warehouse has committed these positions: the source may forget what lies before them,
  /// and all that it holds for any table that is not here.
  virtual void acknowledge(const Positions& positions) = 0;

  /// How much the source holds for us; nothing where it cannot tell, or we are not attached.
  virtual std::optional<std::int64_t> log_bytes() = 0;

  /// Removes all that `attach` put in the source, or with `every_project` all that any martsync
  /// did, and undoes what it altered. Returns a line for each thing, such as "dropped the slot x".
  virtual std::vector<std::string> detach(bool every_project) = 0;
};

struct FeedOptions {
  enum class Method : std::uint8_t { Log, Trigger };

  SourceOptions source;
  Method method;
  /// Eight hex digits for the names of what is put in the source. They tell this warehouse's feed
  /// from another's.
  std::string id;
  /// As in SourceSettings.
  std::string slot{};
  std::string publication{};
};

/// Connects. Null where the source's engine has no such feed.
std::unique_ptr<ChangeFeed> open_feed(const FeedOptions& options);

}  // namespace martsync
