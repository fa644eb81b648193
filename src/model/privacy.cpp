#include "model/privacy.h"

#include "load/cleaning.h"
#include "model/entity.h"
#include "model/lineage.h"
#include "model/periodic.h"

namespace martsync {
namespace {

const MaskRecord removal{"nullify"};

/// The mask that the column has now; one that is left out counts as nullified.
MaskRecord mask_of(const SourceColumn& origin, const States& states) {
  const auto copy = states.find({origin.schema, origin.table});
  if (copy == states.end() || !copy->second.definition) {
    return {};
  }
  const TableDefinition& definition = *copy->second.definition;
  for (const ColumnState& column : definition.columns) {
    if (column.stored.name == origin.column ||
        std::ranges::contains(column.former_names, origin.column)) {
      return column.mask;
    }
  }
  return definition.left_out.contains(origin.source_name) ? removal : MaskRecord{};
}

std::string signature(const MaskRecord& mask) {
  return mask.method + mask.key_digest + mask.condition_digest;
}

bool is_new(const SourceColumn& origin, const States& states) {
  const std::string now = signature(mask_of(origin, states));
  return !now.empty() && now != origin.mask;
}

/// Where the SQL does not show a column's origins: the inputs' columns of its name, or if there are
/// none, all that could have given a value of its kind.
std::set<Origin> guess_origins(const Workspace& space, const Model& model, const Column& column) {
  std::set<Origin> named;
  std::set<Origin> alike;
  for (const Input& input : model.inputs) {
    const TableState* owner =
        input.role <= Input::Role::Needed ? space.inputs.owner(input) : nullptr;
    for (const Column& other : owner == nullptr ? Columns{} : columns_of(*owner)) {
      if (lower_case(other.name) == lower_case(column.name)) {
        named.insert({owner->target, other.name});
      } else if (other.type.is_number() == column.type.is_number() &&
                 other.type.is_temporal() == column.type.is_temporal()) {
        alike.insert({owner->target, other.name, Origin::Way::Computed});
      }
    }
  }
  return named.empty() ? alike : named;
}

std::vector<SourceColumn> in_copies(const Workspace& space, const Origin& origin) {
  const TableState* owner = space.inputs.owner(origin.table, origin.table);
  std::vector<SourceColumn> columns;
  if (owner == nullptr || origin.way == Origin::Way::Consulted) {
    return columns;
  }
  if (is_model(*owner)) {
    columns = ModelRecord::of(*owner).origins[origin.column];
  }
  for (const ColumnState& column : owner->definition->columns) {
    if (!is_model(*owner) && column.stored.name == origin.column) {
      columns.push_back(
          {owner->target.schema, owner->target.name, origin.column, column.source.name, true});
    }
  }
  for (SourceColumn& column : columns) {
    column.copied &= origin.way == Origin::Way::Copied;
    column.mask = signature(mask_of(column, space.states));
  }
  return columns;
}

/// A value that was copied gets its origin's mask, and so stays equal to it. One that was computed
/// from it cannot be, and is removed; a key must go on telling its members apart.
std::optional<ColumnMask> mask_for(const ColumnState& column,
                                   const std::vector<SourceColumn>& origins, bool is_key,
                                   const States& states) {
  const auto changed = std::ranges::find_if(
      origins, [&](const SourceColumn& origin) { return is_new(origin, states); });
  if (changed == origins.end()) {
    return std::nullopt;
  }
  const MaskRecord record = changed->copied || is_key ? mask_of(*changed, states) : removal;
  if (record == column.mask && record.method == "hash") {
    return std::nullopt;
  }
  return ColumnMask{.with = mask_method_named(record.method), .record = record};
}

}  // namespace

void record_origins(const Workspace& space, const Model& model, TableState& state,
                    ModelRecord& record) {
  const std::vector<ColumnLineage> lineages = column_lineage(
      model, names_of(columns_of(state)),
      [&](const TableMention& mention) -> std::optional<KnownTable> {
        const std::optional<StoredTable> table = space.inputs.table(mention.name, mention.written);
        if (!table) {
          return std::nullopt;
        }
        KnownTable known{table->name};
        std::ranges::transform(table->columns, std::back_inserter(known.columns),
                               &StoredTable::StoredColumn::name);
        return known;
      });
  if (!model.settings->keeps_past() && state.definition->kept.empty()) {
    record.origins.clear();
  }
  auto lineage = lineages.begin();
  for (ColumnState& column : state.definition->columns) {
    ColumnLineage of = *lineage++;
    if (column.retired) {
      continue;
    }
    if (!of.derived) {
      of.origins.merge(guess_origins(space, model, column.stored));
    }
    std::vector<SourceColumn>& origins = record.origins[column.stored.name];
    for (const Origin& origin : of.origins) {
      for (const SourceColumn& found : in_copies(space, origin)) {
        std::erase_if(origins, [&](const SourceColumn& known) {
          return std::tie(known.schema, known.table, known.column, known.copied) ==
                 std::tie(found.schema, found.table, found.column, found.copied);
        });
        origins.push_back(found);
      }
    }
    if (origins.size() == 1 && origins.front().copied) {
      column.mask = mask_of(origins.front(), space.states);
    }
  }
  state.position = record.text();
}

bool owes_masks(const TableState& state, const States& states) {
  const ModelRecord record = ModelRecord::of(state);
  return record.kind != kind_name(ModelKind::View) &&
         std::ranges::any_of(record.origins, [&](const auto& entry) {
           return std::ranges::any_of(
               entry.second, [&](const SourceColumn& origin) { return is_new(origin, states); });
         });
}

std::vector<Event> apply_owed_masks(LoadContext& context, TableState& state, const States& states) {
  ModelRecord record = ModelRecord::of(state);
  std::vector<Cleaning> cleanings;
  bool masks_key = false;
  for (const ColumnState& column : state.definition.value().columns) {
    const std::string& name = column.stored.name;
    const bool is_key = std::ranges::contains(record.key, name);
    if (const auto mask = mask_for(column, record.origins[name], is_key, states)) {
      cleanings.push_back({name, mask});
      record.refilled.insert(name);
      masks_key |= is_key;
    }
  }
  record.fingerprint.clear();
  state.position = record.text();
  clean(context, {}, state, cleanings);

  const Lease<Session> session = context.warehouse.session();
  Transaction transaction(*session);
  const TableName side = side_table_of(state_schema, state.target);
  if (masks_key || record.kind != kind_name(ModelKind::Entity)) {
    session->execute("drop table if exists " + context.dialect.table(side));
  } else if (session->has_table(side)) {
    forget_deleted_rows(*session, context.dialect, side);
  }
  if (const std::optional<StoredTable> stored = context.stored.find(state.target);
      stored && stored->is_view) {
    for (const std::string& statement :
         join_parts(context.dialect, state.target, columns_of(state))) {
      session->execute(statement);
    }
  }
  for (auto& [name, origins] : record.origins) {
    for (SourceColumn& origin : origins) {
      origin.mask = signature(mask_of(origin, states));
    }
  }
  state.position = record.text();
  context.store.save(*session, {state});
  transaction.commit();
  context.stored.refresh();
  return cleaning_events(cleanings);
}

}  // namespace martsync
