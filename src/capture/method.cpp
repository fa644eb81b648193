#include "capture/method.h"

#include <algorithm>
#include <array>

#include "load/lake.h"

namespace martsync {
namespace {

/// Why the last position says nothing of what the table lacks; empty if it does.
std::string why_position_is_void(const TablePlan& plan) {
  if (!plan.before) {
    return "the warehouse has the table, but martsync has not filled it yet";
  }
  const TableDefinition& earlier = plan.before->definition.value();
  const TableSettings& settings = plan.request.settings;
  if (earlier.identity != plan.request.table.identity) {
    return "the source table has been replaced";
  }
  if (earlier.fingerprint != plan.fingerprint || plan.alters() || earlier.rekeyed) {
    return "its columns, types, partitions or settings have changed";
  }
  if (plan.history && !(plan.history->exists && earlier.history_in_step)) {
    return "its history starts";
  }
  if (settings.lake &&
      !(earlier.lake_in_step &&
        earlier.lakes.back() == lake_folder(*settings.lake, plan.request.target))) {
    return "its lake starts";
  }
  return "";
}

}  // namespace

std::string Method::name() const {
  constexpr std::array<const char*, 7> names{"first load", "auto", "compare", "cursor",
                                             "reload",     "log",  "trigger"};
  return names.at(static_cast<std::size_t>(way));
}

bool has_unsteady_mask(const TablePlan& plan) {
  return std::ranges::any_of(plan.shape.columns, [](const CopiedColumn& column) {
    return column.mask && !column.mask->repeatable;
  });
}

const CopiedColumn* cursor_column(const TablePlan& plan) {
  const TableSettings& settings = plan.request.settings;
  if (settings.changes != Changes::Cursor || !settings.cursor) {
    return nullptr;
  }
  const auto names = mentioned_columns(plan.request, {*settings.cursor});
  if (!names) {
    return nullptr;
  }
  const CopiedColumn* column = plan.shape.from_source(names->front());
  if (column == nullptr || column->mask || plan.shape.rewrites(column->source.name)) {
    throw settings.cursor->error("the cursor " + settings.cursor->text +
                                 " must be copied, with no mask or transform");
  }
  if (settings.lookback && settings.lookback->amount > 0 && !settings.lookback->is_time &&
      column->source.type.is_temporal()) {
    throw settings.cursor->error("the cursor " + settings.cursor->text +
                                 " is a time, so lookback needs a unit, as in 2h");
  }
  return column;
}

Method choose_method(const TablePlan& plan, Snapshot& snapshot, bool full) {
  using Way = Method::Way;
  const Changes asked = plan.request.settings.changes;
  const CopiedColumn* cursor = cursor_column(plan);
  if (!plan.copy.exists) {
    return {Way::FirstLoad, plan.before ? "its copy is missing from the warehouse"
                                        : "it is not in the warehouse yet"};
  }
  if (full || asked == Changes::Reload) {
    return {Way::Reload, full ? "--full asks for it" : "the project file asks for it"};
  }
  if (asked == Changes::Compare) {
    return {Way::Compare, "the project file asks for it"};
  }
  if (std::string why = why_position_is_void(plan); !why.empty()) {
    return {Way::Compare, why};
  }
  if (plan.request.table.form == SourceTable::Form::Table && asked == Changes::Log) {
    return {Way::Log, "its changes are read from the source's log"};
  }
  if (plan.request.table.form == SourceTable::Form::Table && asked == Changes::Trigger) {
    return {Way::Trigger, "triggers in the source note the keys that change"};
  }
  if (has_unsteady_mask(plan)) {
    return {Way::Compare, unsteady_mask};
  }
  const std::string& position = plan.before.value().position;
  if (cursor != nullptr) {
    if (plan.shape.key.empty()) {
      return {Way::Compare, "a cursor needs a key, and the table has none"};
    }
    return position.empty()
               ? Method{Way::Compare, "its cursor has no position yet"}
               : Method{Way::Cursor, "rows are read from the last value of " + cursor->source.name +
                                         " on, and keys are compared"};
  }
  if (std::string why = snapshot.why_untracked(plan.request.table, position); !why.empty()) {
    return {Way::Compare, why};
  }
  if (snapshot.hasher() != nullptr && plan.shape.transform) {
    return {Way::Compare, "its copy is transformed, so the source's hashes say nothing of it"};
  }
  if (snapshot.hasher() != nullptr) {
    return plan.has_masks()
               ? Method{Way::Compare,
                        "its copy is masked, so the source's hashes say nothing of it"}
               : Method{Way::Auto, "the source hashes its rows, and sends only those that differ"};
  }
  return {Way::Auto, "the source shows which rows were written since the last run"};
}

}  // namespace martsync
