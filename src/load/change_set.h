#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "load/few_rows.h"
#include "load/staging.h"
#include "load/target.h"

namespace martsync {

/// The column of ChangeSet::upserts that says what to do with each row.
inline constexpr const char* action_column = "_martsync_action";
inline constexpr const char* to_insert = "'i'";
inline constexpr const char* to_update = "'u'";
inline constexpr const char* to_revive = "'r'";  ///< Its key is there, marked as deleted.

/// The columns of ChangeSet::gone for a bag: this many copies of the row with this hash are to go.
inline constexpr const char* hash_column = "_martsync_hash";
inline constexpr const char* copies_column = "_martsync_copies";

/// Some rows of the table `t`: those that join to one row of `from` on `where`.
struct RowMatch {
  std::string from;
  std::string where;

  [[nodiscard]] std::string condition() const {
    return "exists (select 1 from " + from + " where " + where + ")";
  }
};

/// Just what differs between a target and its source, staged in the target's types. However changes
/// are found, this is what is guarded, applied and recorded.
struct ChangeSet {
  struct Held {
    FewRows inserted;
    FewRows updated;  ///< The key, then the columns in which any of them differs.
    FewRows deleted;  ///< Keys.
  };

  /// In place of the two scratch tables, for a few rows that only an Applier will read.
  std::shared_ptr<const Held> held{};
  std::optional<TableName> upserts;
  bool all_new = false;           ///< `upserts` has no action column: every row is to be inserted.
  std::optional<TableName> gone;  ///< Keys, or hashes and counts.
  bool as_bag = false;  ///< Rows were matched by their values, whether or not the table has a key.
  bool by_key = false;  ///< As Session::execute_by_key asks.

  std::int64_t rows_before = 0;  ///< Live ones.
  std::int64_t inserted = 0;     ///< Revived rows included.
  std::int64_t revived = 0;
  std::int64_t updated = 0;
  std::int64_t deleted = 0;

  [[nodiscard]] bool empty() const { return inserted + updated + deleted == 0; }
  [[nodiscard]] std::int64_t rows_after() const { return rows_before + inserted - deleted; }
  /// The condition on `alias`, a row of `upserts`, for those with this action, or with any other.
  [[nodiscard]] std::string action_is(const std::string& alias, const char* action,
                                      bool is = true) const;
  /// The live rows of `target` that are to go.
  [[nodiscard]] RowMatch doomed(const Dialect& dialect, const Target& target) const;
};

/// Works out change sets for one target, in the warehouse's SQL and outside any transaction.
class Differ {
 public:
  /// `live_rows` is how many the target has now.
  Differ(Staging& staging, const Target& target, std::int64_t live_rows)
      : staging_(staging),
        dialect_(staging.context().dialect),
        target_(target),
        live_rows_(live_rows) {}

  /// `staged`, in the target's own types. Throws, naming column and key, if one would alter a
  /// value.
  Stage cast(const Stage& staged);
  /// Throws, listing some, if a key is there twice.
  void check_unique(const Stage& rows);

  /// For no rows at all.
  [[nodiscard]] ChangeSet nothing() const;
  /// For rows that are known to be new.
  [[nodiscard]] ChangeSet of_new_rows(const Stage& rows) const;
  /// For some of the source's rows, by key. Nothing is deleted.
  ChangeSet of_some_rows(const Stage& rows);
  /// Adds the deletion of `keys`, which have the staged types, but for those in `alive`.
  void add_deletes(ChangeSet& changes, const Stage& keys, const std::optional<Stage>& alive);
  /// The same for keys that may be there twice, or that no live row has.
  void add_deletes_of_live(ChangeSet& changes, const Stage& keys,
                           const std::optional<Stage>& alive);
  /// For a bag that has gained and lost these rows.
  ChangeSet of_bag_changes(const std::optional<Stage>& added, const std::optional<Stage>& removed);
  /// For all of the source's rows. Without `trust_keys`, rows are matched by their values.
  ChangeSet of_all_rows(const Stage& rows, bool trust_keys);

  /// The target's live rows as `changes`, which delete none, will leave them; in the types of `as`.
  Stage rows_after(const ChangeSet& changes, const Target& as);

 private:
  ChangeSet of_bag(const Stage& rows);
  /// As many copies of each of `rows` as `surplus` says are missing.
  Stage missing_copies(const Stage& rows, const Stage& surplus);
  [[nodiscard]] std::map<std::string, std::int64_t> count_actions(const Stage& upserts) const;
  [[nodiscard]] std::string same_staged_key(const std::string& a, const std::string& b) const;
  [[noreturn]] void name_unfit_value(const Stage& staged, const Target::Field& field);
  [[nodiscard]] std::vector<std::string> names() const { return names_of(target_.columns()); }

  Staging& staging_;
  const Dialect& dialect_;
  const Target& target_;
  std::int64_t live_rows_;
};

}  // namespace martsync
