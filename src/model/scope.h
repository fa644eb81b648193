#pragma once

#include <string>
#include <vector>

#include "model/workspace.h"

namespace martsync {

/// `a as _martsync_key_0, b as _martsync_key_1`: the columns of a SELECT that adds to a Scope.
std::string as_scope_keys(const std::vector<std::string>& values);

/// The keys of a model whose rows may have changed. They are matched as the engine's own `=`
/// matches, which is as widely as the model's joins and groups do.
struct Scope {
  /// `selects` yield keys, and at least one is given.
  static Scope of(Workspace& space, const std::vector<std::string>& selects, const Columns& key);

  /// The condition that these values are one of its keys.
  [[nodiscard]] std::string holds(const Dialect& dialect,
                                  const std::vector<std::string>& values) const;

  Stage keys;
  Columns columns;
  bool has_nulls = false;
};

/// The query's own SELECT with some tables replaced and one more condition, which may be empty.
/// `list` stands in for its columns, `more_groups` is added to a GROUP BY, and HAVING is left out.
std::string respell(const ModelQuery& of, const std::string& list, const Query::Edits& edits,
                    const std::string& condition, const std::string& more_groups = "");

/// A relation of the query's rows whose `key` is in the scope.
std::string rows_in_scope(Workspace& space, const ModelQuery& of, const Query::Edits& edits,
                          const std::vector<std::string>& key, const Scope& scope);

}  // namespace martsync
