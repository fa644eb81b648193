#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "load/context.h"
#include "load/target.h"

namespace martsync {

/// What must happen to a copy's columns. Its history and its kept copies follow suit.
struct Reshape {
  std::set<std::string> dropped;
  std::map<std::string, std::string> renamed;         ///< From the present name to the new.
  std::map<std::string, Alteration::Retype> retyped;  ///< By the new name.
};

/// Fills in the fields and alterations of `target`, whose name, key and way of deleting are set.
/// `staged` are the columns that arrive, and `columns` what the state will record. A table that
/// exists keeps its own distribution.
Target reshaped(LoadContext& context, Target target, const Reshape& reshape, const Columns& staged,
                const std::vector<ColumnState>& columns);

}  // namespace martsync
