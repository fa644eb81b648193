#pragma once

#include <cstdint>
#include <optional>

#include "load/table_load.h"

/// A small table costs less to compare in memory than its scratch tables would cost to make.
namespace martsync {

/// It has a copy, and both are small as far as is known before they are read.
bool is_small(const TablePlan& plan);

/// Whether `held_difference` could serve this load, whose source has about this many rows.
bool may_be_held(const LoadContext& context, const TableLoad& load, std::int64_t source_rows);

/// What differs between `copy`, the live rows of `target`, and `source`, as a change set that is
/// held in memory. Both have all the staged columns. Nothing where too much differs, or where only
/// the warehouse could say which keys are the same.
std::optional<ChangeSet> held_difference(const Target& target, const Scan& copy,
                                         const Scan& source);

}  // namespace martsync
