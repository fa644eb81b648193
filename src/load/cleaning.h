#pragma once

#include <vector>

#include "load/drift.h"

namespace martsync {

/// Masks or removes values that are stored already: in the copy, its history, its kept copies and
/// its lake files. It needs no source. It commits, with its events, and leaves `state` as it saved
/// it.
void clean(LoadContext& context, const TableRequest& request, TableState& state,
           const std::vector<Cleaning>& cleanings);

std::vector<Event> cleaning_events(const std::vector<Cleaning>& cleanings);

/// The copy, its history, its kept copies and its tombstones, as far as they exist.
std::vector<StoredTable> tables_of(LoadContext& context, const TableState& state);

}  // namespace martsync
