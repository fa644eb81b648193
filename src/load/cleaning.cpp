#include "load/cleaning.h"

#include <fmt/format.h>

#include <algorithm>

#include "data/failpoint.h"
#include "data/sql_text.h"
#include "engine/transform.h"
#include "load/distribution.h"
#include "load/lake.h"
#include "load/references.h"
#include "load/staging.h"

namespace martsync {
namespace {

ColumnState& column_state(TableDefinition& definition, const std::string& name) {
  return *std::ranges::find(definition.columns, name,
                            [](const ColumnState& column) { return column.stored.name; });
}

bool has_column(const StoredTable& table, const std::string& name) {
  return std::ranges::contains(table.columns, name, &StoredTable::StoredColumn::name);
}

/// The stored columns that still hold what a mask's condition reads; nothing unless all do.
std::optional<std::vector<ColumnState>> stored_inputs(const TableDefinition& definition,
                                                      const ColumnMask& mask,
                                                      const std::vector<std::string>& available) {
  std::vector<ColumnState> inputs;
  for (const Column& input : mask.inputs) {
    const auto found = std::ranges::find_if(definition.columns, [&](const ColumnState& column) {
      return column.source.name == input.name && column.mask.method.empty() &&
             std::ranges::contains(available, column.stored.name);
    });
    if (found == definition.columns.end()) {
      return std::nullopt;
    }
    inputs.push_back(*found);
  }
  return inputs;
}

/// DuckDB's SQL for whether to mask `value`, in a row `t` that has the `available` stored columns.
/// Where the condition can no longer be judged, the row is masked.
std::string must_mask(const TableDefinition& definition, const MaskRecord& was,
                      const ColumnMask& mask, const std::string& value,
                      const std::vector<std::string>& available) {
  std::string hashed =
      fmt::format("regexp_full_match(cast({} as varchar), '[0-9a-f]{{32}}')", value);
  const bool both_hash = was.method == "hash" && mask.with == Mask::Method::Hash;
  if (both_hash && was.condition_digest == mask.record.condition_digest) {
    return hashed;  // Only the key is new: what was exempt still is.
  }
  std::string condition = "true";
  if (const auto inputs = stored_inputs(definition, mask, available);
      inputs && !mask.applies.empty()) {
    std::string row = "1 as martsync_row";
    for (const ColumnState& input : *inputs) {
      row += fmt::format(", try_cast(t.{} as {}) as {}", quote_name(input.stored.name),
                         input.source.type.text(), quote_name(input.source.name));
    }
    condition = fmt::format("(select {} from (select {}))", mask.applies, row);
  }
  if (!both_hash) {
    return condition;
  }
  return was.key_digest == mask.record.key_digest ? condition + " and not " + hashed
                                                  : condition + " or " + hashed;
}

/// Masks that give text need a column that holds it. Nothing is lost yet, so this commits on its
/// own.
void make_room(LoadContext& context, TableState& state, const std::vector<Cleaning>& cleanings) {
  const Lease<Session> session = context.warehouse.session();
  for (const StoredTable& table : tables_of(context, state)) {
    session->prepare_to_alter(table.name);
  }
  Transaction transaction(*session);
  drop_references_around(context, *session, state.target);
  for (const Cleaning& cleaning : cleanings) {
    ColumnState& column = column_state(state.definition.value(), cleaning.column);
    const Column text{column.stored.name, {Kind::Text}};
    if (!cleaning.mask || cleaning.mask->with == Mask::Method::Nullify ||
        context.dialect.type(column.stored) == context.dialect.type(text)) {
      continue;
    }
    for (const StoredTable& table : tables_of(context, state)) {
      if (has_column(table, text.name) &&
          (table.name != state.target || state.definition->made_here)) {
        session->retype(table.name, column.stored, text);
      }
    }
    column.stored = text;
  }
  if (!is_model(state)) {
    state.position.clear();
  }
  context.store.save(*session, {state});
  transaction.commit();
  context.stored.refresh();
}

/// The values travel through the in-process engine and come back masked, beside a hash of what they
/// were, so that no staging table holds one. Returns the UPDATE that puts them in place. With
/// `typed`, values that have become the warehouse's text are masked in their own type, as live rows
/// are.
std::string stage_masked(Staging& staging, TableDefinition& definition, const StoredTable& table,
                         const std::vector<Cleaning>& cleanings, bool typed) {
  LoadContext& context = staging.context();
  const Dialect& dialect = context.dialect;
  std::vector<std::string> available;
  available.reserve(table.columns.size());
  for (const StoredTable::StoredColumn& column : table.columns) {
    available.push_back(column.name);
  }
  TableRead read{table.name, {}, {}};
  Dialect::Expressions row;
  const auto need = [&](const Column& stored) {
    if (find_column(read.columns, stored.name) == nullptr) {
      read.columns.push_back(stored.decoded());
      // In a table of the user's own, its type need not be the one that is recorded.
      const auto own =
          std::ranges::find(table.columns, stored.name, &StoredTable::StoredColumn::name);
      row.push_back(dialect.hashed("t." + quote_name(stored.name),
                                   own == table.columns.end() ? dialect.type(stored) : own->type));
      read.expressions.push_back(
          fmt::format("cast(t.{} as {})", quote_name(stored.name), dialect.type(stored)));
    }
  };
  Columns outputs{{"was", {Kind::Text}}};
  std::vector<std::string> list{"_martsync_was"};
  std::vector<std::string> assignments;
  for (const Cleaning& cleaning : cleanings) {
    if (!cleaning.mask || !has_column(table, cleaning.column)) {
      continue;
    }
    const ColumnState& column = column_state(definition, cleaning.column);
    need(column.stored);
    for (const ColumnState& input : stored_inputs(definition, *cleaning.mask, available)
                                        .value_or(std::vector<ColumnState>{})) {
      need(input.stored);
    }
    const std::string name = quote_name(cleaning.column);
    const bool nullify = cleaning.mask->with == Mask::Method::Nullify;
    const std::string output = fmt::format("masked_{}", outputs.size());
    outputs.push_back({output, {Kind::Text}});
    std::string value = "t." + name;
    if (const std::string own = dialect.from_text(value, column.arriving);
        typed && !nullify && !own.empty() && column.mask.method.empty() &&
        !column.source.type.is(Kind::Text)) {
      const Column& as =
          read.columns.emplace_back(Column{"_martsync_" + output, column.source.type});
      read.expressions.push_back(fmt::format("cast({} as {})", own, dialect.type(as)));
      value = "t." + as.name;
    }
    list.push_back(
        fmt::format("case when {} then {} end",
                    must_mask(definition, column.mask, *cleaning.mask, "t." + name, available),
                    nullify ? "''" : Masker::masked(cleaning.mask->with, value)));
    assignments.push_back(fmt::format("{0} = case when s.{1} is null then t.{0} else {2} end", name,
                                      output, nullify ? "null" : "s." + output));
  }
  if (assignments.empty()) {
    return "";
  }
  const std::string was = fmt::format(
      "cast({} as {})",
      table.distribution.is_local() ? dialect.row_hash(row) : dialect.row_hash_on_shards(row),
      dialect.type({}));
  read.columns.push_back({"_martsync_was", {Kind::Text}});
  read.expressions.push_back(was);
  const Stage masked = staging.load(engine::transform(
      context.masker.engine(), context.warehouse.scan(read), join(list), outputs));
  const Stage distinct = staging.compute("select distinct * from " + dialect.table(masked.table));
  return dialect.update(table.name, join(assignments),
                        dialect.fetched(dialect.table(distinct.table), "*") + " s",
                        "s.was = " + was);
}

/// The new form of one lake file; empty where it has none of the columns.
std::string cleaned_file(TableDefinition& definition, const std::vector<Cleaning>& cleanings,
                         const std::string& from, const std::vector<std::string>& columns) {
  std::vector<std::string> list;
  bool differs = false;
  for (const std::string& name : columns) {
    const auto cleaning = std::ranges::find_if(cleanings, [&](const Cleaning& each) {
      return each.column == name ||
             std::ranges::contains(column_state(definition, each.column).former_names, name);
    });
    const std::string value = "t." + quote_name(name);
    differs |= cleaning != cleanings.end();
    if (cleaning == cleanings.end()) {
      list.push_back(value);
    } else if (const std::optional<ColumnMask>& mask = cleaning->mask) {
      list.push_back(fmt::format(
          "case when {} then {} else {} end as {}",
          must_mask(definition, column_state(definition, cleaning->column).mask, *mask, value,
                    columns),
          Masker::masked(mask->with, value),
          mask->with == Mask::Method::Nullify ? value : "cast(" + value + " as varchar)",
          quote_name(name)));
    }
  }
  return differs ? "select " + join(list) + " from " + from : "";
}

void record(const Dialect& dialect, TableDefinition& definition, const Cleaning& cleaning) {
  ColumnState& column = column_state(definition, cleaning.column);
  if (!cleaning.mask) {
    definition.left_out[column.source.name] = column.source.id;
    std::erase_if(definition.columns,
                  [&](const ColumnState& each) { return each.stored.name == cleaning.column; });
    return;
  }
  // A hash of an old hash is not the new hash of the value.
  definition.rekeyed |=
      !column.mask.method.empty() && std::ranges::contains(definition.key, cleaning.column);
  column.mask = cleaning.mask->record;
  if (cleaning.mask->with != Mask::Method::Nullify) {
    column.arriving = dialect.type(column.stored);
  }
}

}  // namespace

void clean(LoadContext& context, const TableRequest& request, TableState& state,
           const std::vector<Cleaning>& cleanings) {
  if (request.settings.lake) {
    // The files may have moved there since the last run, as they do with the project's folder.
    std::vector<std::string>& lakes = state.definition.value().lakes;
    if (const std::string folder = lake_folder(*request.settings.lake, state.target);
        std::ranges::count(lakes, folder) == 0) {
      lakes.insert(lakes.begin(), folder);
    }
  }
  Distribution of_masked;  // A replicated table can be changed only from another.
  for (const StoredTable& table : tables_of(context, state)) {
    if (table.distribution.way == Distribution::Way::Replicated) {
      of_masked = table.distribution;
    }
    if (std::ranges::contains(cleanings, table.distribution.column, &Cleaning::column)) {
      throw shard_column_error(table.name, table.distribution.column,
                               "is to be masked or left out");
    }
  }
  make_room(context, state, cleanings);
  TableState cleaned = state;
  TableDefinition& definition = cleaned.definition.value();
  Staging staging(context, state.target, of_masked);
  std::vector<std::string> updates;
  std::vector<std::pair<TableName, std::string>> drops;
  for (const StoredTable& table : tables_of(context, state)) {
    std::string update;
    try {
      update = stage_masked(staging, definition, table, cleanings, true);
    } catch (const Error& error) {
      if (error.spreads || error.cause == Error::Cause::Cancelled) {
        throw;
      }
      // Some past value does not fit today's type.
      update = stage_masked(staging, definition, table, cleanings, false);
    }
    if (!update.empty()) {
      updates.push_back(std::move(update));
    }
    for (const Cleaning& cleaning : cleanings) {
      if (!cleaning.mask && has_column(table, cleaning.column)) {
        const std::string name = quote_name(cleaning.column);
        // The user's own table keeps its definition. Elsewhere a view may refuse the drop.
        const bool stays = table.name == state.target && !definition.made_here;
        if (stays || !std::ranges::contains(definition.key, cleaning.column)) {
          updates.push_back(
              context.dialect.update(table.name, name + " = null", "", name + " is not null"));
        }
        if (!stays) {
          drops.emplace_back(table.name, fmt::format("alter table {} drop column {}",
                                                     context.dialect.table(table.name), name));
        }
      }
    }
  }
  rewrite_lake(context, definition,
               [&](const std::string& from, const std::vector<std::string>& columns) {
                 return cleaned_file(definition, cleanings, from, columns);
               });

  // Columns go in a transaction of their own, as not every engine can update and alter in one. If
  // the run is killed before it, the state still has them and the next run removes them.
  const Lease<Session> session = context.warehouse.session();
  const auto commit = [&](bool masks, const std::string& hint, const std::function<void()>& work) {
    Transaction transaction(*session);
    try {
      work();
    } catch (Error& error) {
      if (!error.spreads && !hint.empty()) {
        error.hint = hint;
        // Or the hint would be withheld along with the engine's words.
        if (std::exchange(error.quotes_values, false)) {
          error.message = "the warehouse refused it (" + error.code + ")";
        }
      }
      throw error.about("cannot clean what is stored");
    }
    for (const Cleaning& cleaning : cleanings) {
      if (cleaning.mask.has_value() == masks) {
        record(context.dialect, definition, cleaning);
        context.store.log(*session, context.instant, state.name, cleaning_events({cleaning}));
      }
    }
    context.store.save(*session, {cleaned});
    context.store.forget_errors(*session, state.name);
    failpoint("mid_clean");
    transaction.commit();
    state = cleaned;
  };
  definition.must_erase = true;
  definition.changed_at = to_name(now());
  cleaned.error.reset();
  commit(true,
         definition.made_here ? ""
                              : "In a table of your own, a masked column must take text, and one "
                                "that is left out NULL.",
         [&] {
           for (const std::string& update : updates) {
             session->execute(update);
           }
         });
  settle_lake(definition);
  for (const auto& [table, drop] : drops) {
    session->prepare_to_alter(table);
  }
  commit(false, "Change or drop what you have built on that column.", [&] {
    for (const auto& [table, drop] : drops) {
      session->alter(table, drop);
    }
  });
  context.stored.refresh();
}

std::vector<Event> cleaning_events(const std::vector<Cleaning>& cleanings) {
  std::vector<Event> events;
  events.reserve(cleanings.size());
  for (const Cleaning& cleaning : cleanings) {
    events.push_back(
        {"mask",
         cleaning.mask
             ? fmt::format("column {} has a new mask ({}), which also covers all that is stored",
                           cleaning.column, cleaning.mask->record.method)
             : fmt::format("column {} is left out now, and is removed from all that is stored",
                           cleaning.column)});
  }
  return events;
}

std::vector<StoredTable> tables_of(LoadContext& context, const TableState& state) {
  const TableDefinition& definition = state.definition.value();
  std::vector<TableName> names{state.target};
  if (const std::optional<StoredTable> whole = context.stored.find(state.target);
      whole && whole->is_view) {
    names = {open_part_of(state.target), closed_part_of(state.target)};
  }
  if (definition.has_history) {
    names.push_back(history_of(state.target));
  }
  if (is_pushed(definition)) {
    names.push_back(tombstones_of(state.target));
  }
  for (const KeptCopy& kept : definition.kept) {
    names.push_back(kept.table);
  }
  std::vector<StoredTable> tables;
  for (const TableName& name : names) {
    if (std::optional<StoredTable> table = context.stored.find(name)) {
      tables.push_back(std::move(*table));
    }
  }
  return tables;
}

}  // namespace martsync
