#pragma once

#include "load/change_set.h"

namespace martsync {

/// Writes one change set to one target, inside the caller's transaction. Each step throws unless it
/// touches as many rows as the change set says.
class Applier {
 public:
  /// The target's alterations have been made.
  Applier(Session& session, const Dialect& dialect, const Target& target, const ChangeSet& changes,
          Instant instant)
      : session_(session),
        dialect_(dialect),
        target_(target.altered()),
        changes_(changes),
        instant_(instant_sql(dialect, instant)) {}

  /// Deletes, updates, then inserts: the order that no unique index objects to.
  void apply();

  /// The same in steps, for a table that foreign keys refer to: its new rows must come before
  /// theirs, and its old rows go after. Not for rows matched by value, which may share a key.
  void insert_and_update();
  void remove();

  /// Puts back the rows of `saved`, an earlier copy of the target's live rows, that are missing.
  void refill(const TableName& saved);

 private:
  std::int64_t execute(const std::string& statement);
  void write_held(const std::string& what, const FewRows& rows,
                  const Session::Statement& statement);
  void update();
  void insert();

  Session& session_;
  const Dialect& dialect_;
  Target target_;
  const ChangeSet& changes_;
  std::string instant_;
};

}  // namespace martsync
