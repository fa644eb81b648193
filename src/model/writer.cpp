#include "model/writer.h"

#include <fmt/format.h>

#include "data/sql_text.h"
#include "load/hooks.h"
#include "model/calendar.h"
#include "model/entity.h"
#include "model/fact.h"
#include "model/periodic.h"

namespace martsync {

std::string ModelWriter::narrow(const Affected& affected) {
  constexpr std::int64_t few_rows = 1000;
  storage_.recall();
  const Scope& scope = build_.scope.emplace(Scope::of(space_, affected.keys, build_.key));
  if (scope.keys.rows == 0) {
    return "";
  }
  for (Column& column : build_.key) {
    column.nullable = scope.has_nulls && column.name != build_.distribution.column;
  }
  if (!build_.record.total_types.empty()) {
    build_.rows = {Totals(space_, state_.target, build_.model.queries.front(), build_.record)
                       .add(affected.shares, scope, build_.given)};
    return build_.rows.front().empty() ? "a sum is not a finite number" : "";
  }
  if (scope.keys.rows > few_rows && scope.keys.rows > state_.rows / 2) {
    return "most of its rows are affected, so that is cheaper";
  }
  for (const ModelQuery& of : build_.model.queries) {
    Query::Edits edits = live_rows_only(build_, of.query);
    if (affected.keys.size() == 1 && affected.new_roots.first == &of) {
      edits = {of.query.reading(0, affected.new_roots.second)};
    }
    build_.rows.push_back(rows_in_scope(space_, of, edits, build_.record.key, scope));
  }
  return "";
}

void ModelWriter::widen(bool keeps_copy, bool edited) {
  const Model& model = build_.model;
  const ModelKind kind = build_.settings.kind;
  build_.scope.reset();
  build_.rows.clear();
  for (const ModelQuery& of : model.queries) {
    build_.rows.push_back(space_.relation(of.query, live_rows_only(build_, of.query)));
  }
  if (kind == ModelKind::Calendar) {
    build_.rows = {calendar_days(space_, build_.settings)};
  }
  const Columns given = space_.describe(
      kind == ModelKind::Entity ? entity_shape(build_.settings, build_.rows) : build_.rows.front());
  storage_.shape(given, keeps_copy);

  std::int64_t most_rows = 0;
  for (const Input& input : model.inputs) {
    const TableState* owner = space_.inputs.owner(input);
    most_rows = std::max(most_rows, owner == nullptr ? 0 : owner->rows);
  }
  space_.context.warehouse.expect(build_.columns, most_rows);

  if (const TableName side = space_.side_table(state_.target);
      build_.settings.deleted_by_any && edited && space_.session.has_table(side)) {
    forget_deleted_rows(space_.session, space_.dialect, side);
  }
  if (build_.follows_changes && kind != ModelKind::Entity && kind != ModelKind::Calendar &&
      Totals::why_not(model.queries.front(), space_.dialect).empty()) {
    const std::string rows =
        Totals(space_, state_.target, model.queries.front(), build_.record).rebuild(given);
    build_.rows.front() = rows.empty() ? build_.rows.front() : rows;
  }
}

ModelWriter::Written ModelWriter::write() {
  const TableSettings& settings = build_.settings.table;
  Written written{.unseen = storage_.altered() || !settings.before.empty()};
  if (build_.scope && build_.scope->keys.rows == 0) {
    return written;
  }
  if (build_.settings.kind == ModelKind::Periodic) {
    if (!storage_.exists()) {
      create_periodic(space_, state_.target, build_.columns);
      space_.session.distribute(state_.target, build_.distribution);
      storage_.announce();
      written.unseen = true;
    }
    written.unseen |= !build_.scope && close_period(build_);
  }
  const bool is_new = !storage_.exists();
  if (is_new) {
    written = {create(), true};
  } else {
    const Target target = storage_.target(!build_.scope || build_.scope->has_nulls);
    written.changes = difference(target);
    if (!written.changes.empty() && !settings.before.empty()) {
      run_hooks(space_.session, settings.before, "before");
      written.changes = difference(target);
    } else if (written.changes.empty() && !storage_.altered() && !settings.before.empty()) {
      written.unseen = false;
    }
    if (!written.changes.empty()) {
      apply_(target, written.changes, build_.stored);
    }
  }
  if (!written.changes.empty() && !settings.after.empty()) {
    run_hooks(space_.session, settings.after, "after");
    written.unseen = true;
  }
  state_.rows += written.changes.inserted - written.changes.deleted;
  state_.definition->rekeyed = false;
  build_.record.refilled.clear();
  if (!build_.scope && !is_new && (written.unseen || !written.changes.empty())) {
    state_.rows =
        space_.session.count("select count(*) from " + space_.dialect.table(state_.target));
  }
  return written;
}

std::string ModelWriter::select_rows() {
  std::string rows = build_.rows.front();
  switch (build_.settings.kind) {
    case ModelKind::Dimension:
      return dimension_rows(build_);
    case ModelKind::Fact:
      rows = "(" + fact_rows(build_) + ")";
      break;
    case ModelKind::Entity:
      rows = "(" + entity_rows(build_) + ")";
      break;
    case ModelKind::Periodic:
      rows = "(" + periodic_rows(build_) + ")";
      break;
    default:
      break;
  }
  return fmt::format("select {} from {} q", space_.casts("q", build_.columns), rows);
}

ChangeSet ModelWriter::create() {
  const Dialect& dialect = space_.dialect;
  const std::string table = dialect.table(state_.target);
  const std::string definition = definition_of(dialect, build_.columns);
  Dialect::Expressions statements;
  if (const std::vector<Mention>& hooks = build_.settings.table.before;
      hooks.empty() && build_.distribution.is_local()) {
    statements = dialect.create_filled(state_.target, definition, select_rows());
  } else {
    space_.session.execute(fmt::format("create table {} ({})", table, definition));
    space_.session.distribute(state_.target, build_.distribution);
    run_hooks(space_.session, hooks, "before");
    statements = {fmt::format("insert into {} ({}) {}", table,
                              join(qualified("", names_of(build_.columns))), select_rows())};
  }
  ChangeSet changes;
  for (const std::string& statement : statements) {
    changes.inserted = space_.session.execute(statement);
  }
  storage_.announce();
  space_.session.analyze(state_.target);
  add_early_members(build_, state_.target);
  if (build_.settings.kind == ModelKind::Table || build_.settings.kind == ModelKind::Fact) {
    build_.check_key(0, state_.target);
  }
  return changes;
}

ChangeSet ModelWriter::difference(const Target& target) {
  const Dialect& dialect = space_.dialect;
  Staging& staging = space_.beside(target);
  Target old = target;
  Stage in_scope{target.table};
  if (build_.scope) {
    in_scope = staging.compute(
        fmt::format("select {} from {} t where {}", join(qualified("t", names_of(build_.columns))),
                    dialect.table(target.table),
                    build_.scope->holds(dialect, qualified("t", build_.record.key))));
    old.table = in_scope.table;
  } else {
    in_scope.rows = space_.session.count("select count(*) from " + dialect.table(target.table));
  }
  build_.stored = dialect.table(old.table);
  const Stage rows = staging.compute(select_rows());
  add_early_members(build_, rows.table);
  if (const ModelKind kind = build_.settings.kind;
      kind != ModelKind::Dimension && kind != ModelKind::Entity && rows.rows > 1) {
    build_.check_key(0, rows.table);
  }
  Differ differ(staging, old, in_scope.rows);
  if (!build_.scope) {
    return differ.of_all_rows(rows, !state_.definition->rekeyed);
  }
  ChangeSet changes = in_scope.rows == 0 ? differ.of_new_rows(rows) : differ.of_some_rows(rows);
  if (changes.rows_after() > rows.rows) {
    differ.add_deletes(changes, in_scope, rows);
  }
  account("left of those affected", rows.rows, changes.rows_after());
  changes.rows_before = state_.rows;
  return changes;
}

}  // namespace martsync
