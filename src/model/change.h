#pragma once

#include <optional>
#include <string>
#include <vector>

#include "load/change_set.h"
#include "model/workspace.h"

namespace martsync {

/// In the rows of a change: -1 for a row as it was, and 1 for a row as it will be.
inline constexpr const char* sign_column = "_martsync_sign";

/// A change set that is about to be applied, as the models that read its table see it.
class Change {
 public:
  /// `old_rows` has at least the rows that will change, as they are. `readers` are all the queries
  /// that will ask for rows.
  Change(Workspace& space, Target target, const ChangeSet& changes, std::string old_rows,
         const std::vector<const Query*>& readers);

  /// Empty where rows are not told apart by a key.
  [[nodiscard]] const std::vector<std::string>& key() const { return key_; }
  /// A relation of every key that changes.
  [[nodiscard]] std::string keys() const { return keys_where(""); }
  /// A relation of all the rows that those keys will have; empty where it has none at hand.
  [[nodiscard]] std::string new_rows() const;
  /// Whether its rows have every column of the table that the query uses.
  [[nodiscard]] bool serves(const Query& query, const StoredTable& table) const;
  /// A relation of the old and the new rows. The first call comes before the changes are applied.
  std::string rows();
  /// The same, less those that look alike to the query before and after; empty if none is left.
  std::string rows_that_matter(const Query& query);

 private:
  [[nodiscard]] std::string keys_where(const std::string& action) const;
  [[nodiscard]] std::string select(const std::string& from, int sign,
                                   const std::map<std::string, std::string>& instead) const;

  Workspace& space_;
  Target target_;
  const ChangeSet& changes_;
  std::string old_rows_;
  std::vector<std::string> key_;
  std::vector<std::string> columns_;
  std::string rows_;
  Staging& staging_;
};

}  // namespace martsync
