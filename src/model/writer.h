#pragma once

#include <functional>
#include <string>

#include "load/change_set.h"
#include "model/storage.h"
#include "model/tracing.h"

namespace martsync {

/// Brings the table of one model up to date: works out its rows, and writes the difference.
class ModelWriter {
 public:
  /// Applies changes where the table's readers see it. `old_rows` has the rows that will change.
  using Apply = std::function<void(const Target& target, const ChangeSet& changes,
                                   const std::string& old_rows)>;

  ModelWriter(Build& build, Storage& storage, TableState& state, Apply apply)
      : build_(build),
        space_(build.space),
        storage_(storage),
        state_(state),
        apply_(std::move(apply)) {}

  /// Gets ready to work out the affected rows alone. Returns why all rows must be, or nothing.
  std::string narrow(const Affected& affected);
  /// Gets ready to work out all rows, and gives the table the columns that they have.
  void widen(bool keeps_copy, bool edited);

  struct Written {
    ChangeSet changes;
    /// Rows have changed that `apply` was not told of.
    bool unseen = false;
  };
  Written write();

 private:
  std::string select_rows();
  ChangeSet create();
  ChangeSet difference(const Target& target);

  Build& build_;
  Workspace& space_;
  Storage& storage_;
  TableState& state_;
  Apply apply_;
};

}  // namespace martsync
