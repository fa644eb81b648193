#pragma once

#include <string>

#include "model/build.h"

namespace martsync {

/// A dimension's table, as its state describes it.
class Dimension {
 public:
  Dimension(const Workspace& space, const TableState& state, const ModelRecord& record);

  /// A member's first version starts here, and no version starts at or after `end_of_time`.
  static std::string start_of_time(const Workspace& space);
  static std::string end_of_time(const Workspace& space);

  /// A SELECT of a new version for each row of `from m`, numbered on from `last_key`. Columns that
  /// are not among `filled` are NULL.
  [[nodiscard]] std::string new_versions(const std::string& from, const Columns& filled,
                                         const std::string& since, bool placeholder,
                                         std::int64_t last_key) const;
  /// A SELECT of the keys in `keys`, a SELECT, that it lacks.
  [[nodiscard]] std::string missing(const std::string& keys) const;
  /// The condition that the key of `alias` is not all NULL, as the unknown member's is.
  [[nodiscard]] std::string is_member(const std::string& alias) const;

  std::string table;
  Columns columns;
  std::string surrogate;  ///< As SQL.
  Columns key;

 private:
  const Workspace& space_;
};

}  // namespace martsync
