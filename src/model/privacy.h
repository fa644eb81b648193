#pragma once

#include <vector>

#include "martsync/event.h"
#include "model/record.h"
#include "model/workspace.h"

/// A mask that a copy gets reaches what models have stored from its column: past versions, closed
/// periods and kept copies too.
namespace martsync {

/// Records which copies' columns reach each of the model's, and the masks that they have now.
void record_origins(const Workspace& space, const Model& model, TableState& state,
                    ModelRecord& record);

/// Whether `state` is a model's, and holds values from before a mask.
bool owes_masks(const TableState& state, const States& states);

/// Masks them, commits, and leaves the state as it saved it. It needs neither the model's SQL nor
/// a source. Returns the events that it logged.
std::vector<Event> apply_owed_masks(LoadContext& context, TableState& state, const States& states);

}  // namespace martsync
