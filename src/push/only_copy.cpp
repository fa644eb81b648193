#include "push/only_copy.h"

#include <fmt/format.h>

#include "connectors/landing.h"
#include "data/sql_text.h"

namespace martsync {
namespace {

constexpr const char* to_start_again =
    "Nothing was changed. Put the setting back; or save its rows with query --output, drop the "
    "table, and push them again.";

bool has_rows(LoadContext& context, const TableName& table) {
  return context.stored.find(table) && context.warehouse.count(table, "") > 0;
}

/// The column of `definition` that is filled from this declared one; null if there is none.
const ColumnState* filled_from(const TableDefinition& definition, const std::string& name) {
  const auto found = std::ranges::find_if(definition.columns, [&](const ColumnState& column) {
    return !column.retired && column.source.name == name;
  });
  return found == definition.columns.end() ? nullptr : &*found;
}

void check_hashes(const TablePlan& plan) {
  for (const CopiedColumn& column : plan.shape.columns) {
    const ColumnState* was =
        filled_from(plan.before.value().definition.value(), column.source.name);
    const MaskRecord mask = column.mask ? column.mask->record : MaskRecord{};
    if (was == nullptr || was->mask.method.empty() || was->mask == mask) {
      continue;
    }
    if (was->mask.method == mask.method && was->mask.key_digest != mask.key_digest) {
      throw Error(
          fmt::format("mask_key is not the one that column {} was hashed with, and there is "
                      "no source to hash it from again",
                      column.staged.name),
          to_start_again);
    }
    if (column.staged.names_row) {
      throw Error(
          fmt::format("its key {} is stored under another mask, so no push would find its rows",
                      column.staged.name),
          to_start_again);
    }
  }
}

/// A new mask must not be left with triggers that let unmasked rows in, whatever stops the run.
void shut(LoadContext& context, Session& session, TableState& state) {
  if (auto* warehouse = dynamic_cast<TakesWrites*>(&context.warehouse)) {
    Transaction transaction(session);
    warehouse->open_to_writers(
        session,
        {state.target, state.name + " takes no direct writes until martsync sync has ended"});
    state.position.clear();
    context.store.save(session, {state});
    transaction.commit();
  }
}

}  // namespace

void prepare_for_change(LoadContext& context, Session& session, const TablePlan& plan,
                        States& states) {
  const Target& copy = plan.copy;
  if (!copy.exists) {
    const TableState* former = former_state(plan.request, states);
    if (former != nullptr && is_pushed(former->definition.value()) &&
        has_rows(context, former->target)) {
      throw Error(fmt::format("its rows are in {}, and are not moved to {}", former->target.text(),
                              copy.table.text()),
                  to_start_again);
    }
    // A table that was dropped starts again.
    session.execute("drop table if exists " + context.dialect.table(tombstones_of(copy.table)));
    context.stored.forget(tombstones_of(copy.table));
    return;
  }
  if (!plan.before) {
    return;
  }
  if (has_rows(context, copy.table)) {
    check_hashes(plan);
  }
  if (!plan.cleanings.empty()) {
    shut(context, session, states.at(copy.table));
  }
  // Without their mark they would be live again.
  if (plan.before->definition.value().soft_deletes && copy.deletes == Deletes::Hard) {
    Transaction transaction(session);
    session.execute(
        context.dialect.delete_from(copy.table, "", quote_name(deleted_at) + " is not null"));
    transaction.commit();
  }
}

bool has_new_key(const TablePlan& plan) {
  return plan.before && std::ranges::any_of(plan.shape.columns, [&](const CopiedColumn& column) {
           const TableDefinition& earlier = plan.before->definition.value();
           const ColumnState* was = filled_from(earlier, column.source.name);
           return column.staged.names_row !=
                  (was != nullptr && std::ranges::contains(earlier.key, was->stored.name));
         });
}

}  // namespace martsync
