#pragma once

#include <functional>
#include <optional>

#include "capture/fed_changes.h"
#include "capture/key_tags.h"
#include "capture/method.h"
#include "capture/narrowing.h"
#include "load/table_load.h"

namespace martsync {

/// Told of the rows that a run means to read from the source, and of those that it has read.
struct ReadCounter {
  std::function<void(std::int64_t)> expect;
  std::function<void(std::size_t)> count;
};

/// How a table that follows a feed takes part in a run.
struct Feeding {
  std::string position;                 ///< Where the run leaves it, however its changes are found.
  std::unique_ptr<FedChanges> changes;  ///< Null unless the feed is read for it.
  /// These cost as much as a pass over the table, so not every batch does them. The one finds what
  /// others have done to the copy; the other, rows that a filter or a mask now takes otherwise.
  bool counts_copy = true;
  bool looks_again = true;
  bool in_haste = false;  ///< It is one batch of several.
};

/// Finds one table's changes. Each cheap way proves its result by counts or hashes, and where it
/// cannot, the whole table is staged and compared.
class Capture {
 public:
  /// `feeding` is null for a table that follows no feed.
  Capture(LoadContext& context, Snapshot& snapshot, TableLoad& load, const ReadCounter& counter,
          Feeding* feeding);

  /// Every row, masked; also sets the load's position. For a first load.
  Scan all_rows();

  /// Fills in the load's changes and position. Returns the method that gave them, which is
  /// a comparison where `method` could not.
  Method find_changes(const Method& method);

  /// The source said of each row that goes that it was deleted, so the guard has no say.
  [[nodiscard]] bool deletes_were_told() const { return deletes_were_told_; }

  /// Every row that the copy is to have, if the load needs them all.
  [[nodiscard]] const std::optional<Stage>& whole() const { return whole_; }

 private:
  std::string find_history_damage(const Method& method);

  /// Each returns why it could not find the changes, or nothing if it did.
  std::string by_tracking();
  std::string by_source_hashes(RowHasher& hasher);
  std::string by_cursor();
  std::string by_feed();
  std::string by_keys(const std::vector<std::string>& columns,
                      const std::optional<Scan>& read_already, const std::optional<Stage>& staged,
                      std::int64_t expected);
  bool by_holding(std::int64_t source_rows);
  bool by_hashes();
  void by_staging_all();

  Narrowed narrow_at_source(RowHasher& hasher, KeyTags& tags);
  std::string why_copy_cannot_be_hashed();
  [[nodiscard]] bool is_as_staged(const Target& target) const;
  /// The source's columns behind these of the copy.
  [[nodiscard]] Columns source_columns(const std::vector<std::string>& names) const;

  Stage stage(const Scan& rows);
  /// The columns with these staged names.
  [[nodiscard]] std::vector<CopiedColumn> copied(const std::vector<std::string>& names,
                                                 bool to_hash) const;
  /// `columns`, masked, of the rows that `from` gives.
  Scan read(const std::vector<CopiedColumn>& columns,
            const std::function<Scan(const Columns&)>& from);
  Scan read_all();
  Scan scan_all(const Columns& columns);
  void expect(std::int64_t rows);
  std::int64_t live_rows();
  Window cursor_window(const std::string& position);
  void set_position();

  LoadContext& context_;
  Snapshot& snapshot_;
  TableLoad& load_;
  const TablePlan& plan_;
  const ReadCounter& counter_;
  Feeding* feeding_;
  bool deletes_were_told_ = false;
  std::optional<std::int64_t> live_rows_;
  std::optional<Differ> differ_;
  std::optional<Stage> whole_;
};

}  // namespace martsync
