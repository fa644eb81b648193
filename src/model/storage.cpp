#include "model/storage.h"

#include <fmt/format.h>

#include "data/sql_text.h"
#include "load/distribution.h"
#include "load/indexes.h"
#include "load/kept.h"
#include "model/periodic.h"

namespace martsync {
namespace {

ColumnState as_recorded(const Dialect& dialect, const Column& column) {
  return {column, column, dialect.type(column)};
}

}  // namespace

void Storage::recall() {
  const Columns added = added_columns(build_.settings);
  build_.columns = columns_of(state_);
  build_.given.clear();
  for (const ColumnState& column : state_.definition->columns) {
    if (!column.retired && find_column(added, column.stored.name) == nullptr) {
      build_.given.push_back(column.stored);
    }
  }
  build_.key = pick_columns(build_.columns, build_.record.key);
  if (exists_) {
    build_.distribution = distribution_of(space_.context, state_.target);
  }
  for (Column& column : build_.key) {
    column.nullable &= column.name != build_.distribution.column;
  }
}

void Storage::shape(const Columns& given, bool keeps_copy) {
  const ModelSettings& settings = build_.settings;
  ModelRecord& record = build_.record;
  std::vector<Mention> key = settings.table.key;
  if (settings.kind == ModelKind::Calendar) {
    key = {{settings.surrogate_key}};
  } else if (const std::optional<Outline>& outline = build_.model.queries.front().outline;
             outline && key.empty()) {
    std::ranges::transform(outline->key, std::back_inserter(key),
                           [](const std::string& name) { return Mention{name}; });
  }
  const std::vector<std::string> names = names_of(columns_named(given, key));
  std::vector<std::string> stored_key = names;
  Columns wanted = given;
  for (const Column& column : added_columns(settings)) {
    const bool is_key = column.name == settings.surrogate_key;
    wanted.insert(is_key ? wanted.begin() : wanted.end(), column);
    if (is_key) {
      stored_key = {column.name};
    } else if (column.name == period_column && !names.empty()) {
      stored_key.push_back(column.name);
    }
  }
  check_names(wanted);
  claim();

  TableDefinition& definition = state_.definition.value();
  if (exists_ && settings.kind == ModelKind::Dimension &&
      (record.key != names || definition.key != stored_key)) {
    throw Error(fmt::format("its versions are kept by ({}), under the surrogate key {}",
                            join(record.key), join(definition.key)),
                "Nothing was changed. Put key and surrogate_key back, or drop the table to start "
                "without its past.");
  }
  if (record.key != names || !settings.deleted_by_any || record.kind != kind_name(settings.kind)) {
    space_.session.execute("drop table if exists " +
                           space_.dialect.table(space_.side_table(state_.target)));
  }
  record.total_types.clear();
  record.kind = kind_name(settings.kind);
  record.key = names;
  definition.rekeyed = exists_ && definition.key != stored_key;
  definition.key = stored_key;

  const Reshape reshape = follow(wanted);
  const Distribution asked = build_.distribution = wanted_distribution();
  recall();
  if (!exists_) {
    return;
  }
  check_distribution(state_.target, build_.distribution, asked);
  // A copy with other columns could not be put back, and a later mask would miss what it holds.
  const bool loses =
      !reshape.dropped.empty() || !reshape.retyped.empty() || !reshape.renamed.empty();
  TableLoad load(space_.context, plan(state_.target));
  load.keeps_copy = keeps_copy;
  load.plan.request.settings.keep = loses || settings.keeps_past() ? 0 : settings.table.keep;
  rotate_kept_copies(space_.context, space_.session, load, state_);
  space_.changed_catalog |= keeps_copy;

  for (const TableName& table : parts()) {
    TablePlan indexed = plan(table);
    indexed.renames_columns = loses;
    Indexes(space_.context, indexed, indexed.copy).drop(space_.session, false);
    if (StoredTable left = space_.context.stored.find(table).value(); loses) {
      std::erase_if(left.indexes, is_our_index);
      space_.context.stored.note(left);
    }
  }
  if (!reshape.dropped.empty()) {
    make_way_();
  }
  const bool has_view =
      settings.kind == ModelKind::Periodic && !space_.context.warehouse.abilities().has_partitions;
  for (const TableName& table : has_view ? parts() : std::vector{state_.target}) {
    alter_table(table, reshape);
  }
  if (has_view && (altered_ || !space_.context.stored.find(state_.target))) {
    space_.execute_all(join_parts(space_.dialect, state_.target, build_.columns));
    altered_ = true;
  }
  if (build_.distribution.is_local() && !asked.is_local()) {
    space_.session.distribute(state_.target, asked);
    build_.distribution = asked;
    altered_ = true;
  }
  if (altered_) {
    announce();
  }
}

bool Storage::shape_view(const Columns& given, bool edited) {
  if (const std::optional<Mention>& setting = build_.settings.table.distribute_by) {
    throw setting->error("a view has no rows to distribute", "Remove distribute_by.");
  }
  check_names(given);
  claim();
  const Dialect& dialect = space_.dialect;
  std::vector<ColumnState>& columns = state_.definition->columns;
  const std::vector<ColumnState> earlier = std::exchange(columns, {});
  for (const Column& column : given) {
    columns.push_back(as_recorded(dialect, column));
  }
  build_.record.kind = kind_name(ModelKind::View);
  const bool extends =
      earlier.size() <= columns.size() &&
      std::equal(earlier.begin(), earlier.end(), columns.begin(),
                 [](const ColumnState& a, const ColumnState& b) {
                   return a.stored.name == b.stored.name && a.arriving == b.arriving;
                 });
  if (exists_ && extends && earlier.size() == columns.size() && !edited) {
    return false;
  }
  if (exists_ && !extends) {
    drop();
  }
  const std::string select = build_.model.queries.front().query.whole();
  space_.execute_all(exists_ ? dialect.replace_view(state_.target, select)
                             : Dialect::Expressions{"create view " + dialect.table(state_.target) +
                                                    " as " + select});
  announce();
  return true;
}

void Storage::announce() {
  std::vector<TableName> tables = parts();
  tables.push_back(state_.target);
  for (const TableName& name : tables) {
    StoredTable table =
        exists_ ? space_.context.stored.find(name).value_or(StoredTable{name}) : StoredTable{name};
    table.is_view = build_.settings.kind == ModelKind::View;
    table.distribution = build_.distribution;
    table.columns.clear();
    for (const Column& column : exists_ ? space_.session.describe(name) : columns_of(state_)) {
      table.columns.push_back({column.name, space_.dialect.type(column)});
    }
    space_.context.stored.note(table);
  }
  exists_ = altered_ = space_.changed_catalog = true;
}

void Storage::create_indexes() {
  for (const TableName& table : parts()) {
    const TablePlan indexed = plan(table);
    space_.changed_catalog |=
        Indexes(space_.context, indexed, indexed.copy).create(space_.session, table);
  }
}

TableName Storage::written() const { return parts().front(); }

Target Storage::target(bool null_keys) const {
  const TableDefinition& definition = state_.definition.value();
  Columns columns = columns_of(state_);
  for (Column& column : columns) {
    column.nullable &= null_keys || !std::ranges::contains(definition.key, column.name);
  }
  return reshaped(space_.context, {.table = written(), .key = definition.key}, {}, columns,
                  definition.columns);
}

/// Finds out whether there is a table of this kind to go on with, and makes way where there is not.
void Storage::claim() {
  const ModelSettings& settings = build_.settings;
  const std::string was = build_.record.kind;
  const bool periodic = settings.kind == ModelKind::Periodic;
  TableRequest request{.settings = settings.table};
  const std::optional<StoredTable> stored = space_.context.stored.find(state_.target);
  const bool was_periodic = was == kind_name(ModelKind::Periodic);
  exists_ = was_periodic ? space_.context.stored.find(open_part_of(state_.target)).has_value()
                         : stored.has_value();
  if (!(stored && stored->is_view) || (was.empty() && !settings.table.adopt)) {
    check_ownership(space_.context, request, state_.target, !was.empty());
  }
  for (const TableName& part : periodic ? parts() : std::vector<TableName>{}) {
    check_ownership(space_.context, request, part, was_periodic);
  }
  const bool had_past = was_periodic || was == kind_name(ModelKind::Dimension);
  if (exists_ && was != kind_name(settings.kind)) {
    if (had_past ||
        (was.empty() && settings.keeps_past() && !stored->is_view &&
         space_.session.count("select count(*) from " + space_.dialect.table(state_.target)) > 0)) {
      throw Error(fmt::format("it holds rows that a model of kind {} could not make again",
                              kind_name(settings.kind)),
                  "Nothing was changed. Give the model another name, or drop the table first.");
    }
    if (settings.keeps_past() || settings.kind == ModelKind::View || stored->is_view) {
      drop();
    }
  }
  if (!state_.definition || was.empty()) {
    state_ = {state_.target, state_.name, "", TableDefinition{.source_table = state_.target}};
  }
  before_ = state_;
  if (exists_ && was.empty()) {
    state_.rows =
        space_.session.count("select count(*) from " + space_.dialect.table(state_.target));
  }
  if (!exists_) {
    state_.definition->columns.clear();
    state_.rows = 0;
    build_.record.period.clear();
    build_.record.origins.clear();
  }
}

Distribution Storage::wanted_distribution() const {
  const ModelSettings& settings = build_.settings;
  const std::optional<Mention>& setting = settings.table.distribute_by;
  if (!setting) {
    return {};
  }
  const bool by_column = setting->text != to_all;
  if (by_column && !settings.surrogate_key.empty()) {
    throw setting->error("a " + kind_name(settings.kind) +
                             " cannot be sharded, as facts on every machine need all of it",
                         "Set distribute_by: all.");
  }
  if (!by_column && settings.kind == ModelKind::Periodic) {
    throw setting->error("a periodic model cannot be on all machines", "Name a column of its key.");
  }
  const Columns columns = columns_of(state_);
  return asked_distribution(space_.context, state_.target, *setting,
                            by_column ? &column_named(columns, *setting) : nullptr,
                            build_.record.key);
}

void Storage::drop() {
  make_way_();
  const bool is_view = space_.context.stored.find(state_.target).value().is_view;
  space_.session.execute(
      fmt::format("drop {} {}", is_view ? "view" : "table", space_.dialect.table(state_.target)));
  exists_ = false;
}

void Storage::check_names(const Columns& columns) const {
  std::set<std::string> seen;
  for (const Column& column : columns) {
    if (!seen.insert(space_.dialect.folded(column.name)).second ||
        column.name.starts_with("_martsync_")) {
      throw Error(
          fmt::format("its SQL has a column {}, and martsync adds one of that name", column.name),
          "Give it another name in the SQL.");
    }
  }
}

/// Brings the recorded columns to `wanted`. What cannot be made again is never dropped or narrowed.
Reshape Storage::follow(const Columns& wanted) {
  const Dialect& dialect = space_.dialect;
  const bool keeps_past = build_.settings.keeps_past();
  std::vector<ColumnState>& columns = state_.definition->columns;
  std::vector<ColumnState> earlier = std::exchange(columns, {});
  std::vector<ColumnState> retired;
  Reshape reshape;
  for (const Column& column : wanted) {
    ColumnState& now = columns.emplace_back(as_recorded(dialect, column));
    const auto known =
        std::ranges::find(earlier, dialect.folded(column.name),
                          [&](const auto& each) { return dialect.folded(each.stored.name); });
    if (known == earlier.end() || known->retired) {
      build_.record.refilled.insert(column.name);
    }
    if (known == earlier.end()) {
      continue;
    }
    ColumnState was = *known;
    earlier.erase(known);
    now.mask = was.mask;
    const std::string type = dialect.type(was.stored);
    if (type == now.arriving) {
      continue;
    }
    const std::optional<Column> common = dialect.widened(was.stored, column);
    const bool is_key = std::ranges::contains(build_.record.key, column.name);
    if (common && keeps_past) {
      now.stored = *common;
    }
    if ((common && dialect.type(*common) == dialect.type(now.stored)) || (is_key && keeps_past)) {
      if (dialect.type(now.stored) != type) {
        reshape.retyped[column.name] = {was.stored, now.stored};
      }
    } else if (keeps_past) {
      const std::string aside =
          shortened(column.name, 40) + "__until_" +
          to_name(space_.context.instant).substr(0, sizeof "20270102_1304" - 1);
      reshape.renamed[was.stored.name] = aside;
      build_.record.origins[aside] = build_.record.origins[was.stored.name];
      build_.record.refilled.insert(column.name);
      build_.events.push_back({"drift", fmt::format("column {} changed from {} to {}; its earlier "
                                                    "values are kept as {}",
                                                    column.name, type, now.arriving, aside)});
      was.stored.name = aside;
      retired.push_back(was);
    } else {
      reshape.dropped.insert(was.stored.name);
    }
  }
  for (const ColumnState& was : earlier) {
    if (!keeps_past) {
      reshape.dropped.insert(was.stored.name);
      continue;
    }
    if (!was.retired) {
      build_.events.push_back(
          {"drift",
           "column " + was.stored.name + " is gone from its SQL; the table keeps its last values"});
    }
    retired.push_back(was);
  }
  for (ColumnState& column : retired) {
    column.retired = true;
    columns.push_back(column);
  }
  return reshape;
}

void Storage::alter_table(const TableName& table, const Reshape& reshape) {
  const std::vector<ColumnState>& columns = state_.definition->columns;
  const Target target =
      reshaped(space_.context, {.table = table}, reshape, build_.columns, columns);
  if (target.alterations.empty()) {
    return;
  }
  altered_ = true;
  if (space_.context.warehouse.abilities().alters_with_rows) {
    alter(space_.session, table, target.alterations);
    return;
  }
  // It must stay as it is until its checks pass, so a new table takes its place.
  std::string list = join(target.fields, ", ", [](const Target::Field& field) {
    return field.as_is + " as " + quote_name(field.staged.name);
  });
  const StoredTable stored = space_.context.stored.find(table).value();
  for (const StoredTable::StoredColumn& own : stored.columns) {
    if (std::ranges::none_of(
            before_->definition->columns,
            [&](const ColumnState& column) { return column.stored.name == own.name; }) &&
        find_column(build_.columns, own.name) == nullptr) {
      list += ", t." + quote_name(own.name);
    }
  }
  space_.session.alter(table, fmt::format("create or replace table {0} as select {1} from {0} t",
                                          space_.dialect.table(table), list));
}

/// What indexes and kept copies go by.
TablePlan Storage::plan(const TableName& table) const {
  const ModelSettings& settings = build_.settings;
  TablePlan made{.request = {.target = state_.target, .settings = settings.table},
                 .shape = {.key = state_.definition->key},
                 .before = before_,
                 .state = state_,
                 .copy = target(true)};
  made.copy.table = table;
  for (const Column& column : build_.columns) {
    made.shape.columns.push_back({column, column});
  }
  const auto want = [&](const std::vector<Mention>& columns) {
    made.indexes.push_back(names_of(columns_named(build_.columns, columns)));
  };
  std::ranges::for_each(settings.table.indexes.listed, want);
  made.indexes.push_back(build_.record.key);
  for (const Check& check : settings.checks) {
    if (check.kind == Check::Kind::Unique) {
      want(check.columns);
    }
  }
  for (const ReferenceSettings::Listed& reference : settings.table.references.listed) {
    want(reference.columns);
  }
  for (const Lookup& lookup : settings.dimensions) {
    const auto dimension =
        std::ranges::find(space_.project.models, lookup.dimension.text,
                          [](const ModelSettings& each) { return each.name.text; });
    if (settings.time && dimension->kind == ModelKind::Dimension) {
      want({lookup.column, *settings.time});
    }
  }
  add_lookup_indexes(space_.context, made);
  return made;
}

std::vector<TableName> Storage::parts() const {
  if (build_.settings.kind == ModelKind::Periodic) {
    return {open_part_of(state_.target), closed_part_of(state_.target)};
  }
  return {state_.target};
}

}  // namespace martsync
