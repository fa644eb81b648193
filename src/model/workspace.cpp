#include "model/workspace.h"

#include <fmt/format.h>

#include "data/digest.h"
#include "data/sql_text.h"
#include "load/request.h"

namespace martsync {

std::optional<StoredTable> Inputs::table(const TableName& name, const TableName& written) const {
  if (!name.database.empty()) {
    return std::nullopt;
  }
  std::optional<StoredTable> found = stored_.find(name);
  return found ? found : stored_.find(written);
}

bool Inputs::is(const TableName& name, const TableName& written, const TableName& table) const {
  if (lower_case(name.name) != lower_case(table.name)) {
    return false;
  }
  const std::optional<StoredTable> found = this->table(name, written);
  const std::optional<StoredTable> other = stored_.find(table);
  return found && other && found->name == other->name;
}

const TableState* Inputs::owner(const TableName& name, const TableName& written) const {
  const std::optional<StoredTable> found = table(name, written);
  if (!found) {
    return nullptr;
  }
  for (const TableName& target : {found->name, whole_of(found->name)}) {
    if (const auto state = states_.find(target);
        state != states_.end() && state->second.definition) {
      const bool is_part =
          is_model(state->second)
              ? found->name == open_part_of(target) || found->name == closed_part_of(target)
              : found->name == history_of(target) && state->second.definition->has_history;
      if (target == found->name || is_part) {
        return &state->second;
      }
    }
  }
  return nullptr;
}

Instant Inputs::shown_by(const Model& model, Instant now) const {
  for (const Input& input : model.inputs) {
    if (const TableState* state = owner(input);
        state != nullptr && input.role == Input::Role::Read) {
      now = std::min(now, state->synced_at.value_or(now));
    }
  }
  return now;
}

bool Inputs::is_tracked(const Input& input) const {
  return owner(input) != nullptr ||
         (!input.name.schema.empty() &&
          std::ranges::any_of(coming, [&](const TableName& table) { return input.may_be(table); }));
}

std::string Workspace::relation(const Query& query, const Query::Edits& edits) {
  if (query.body == 0 || context.warehouse.abilities().nests_with) {
    return "(" + query.whole(edits) + ")";
  }
  return dialect.table(staging
                           .compute(query.part({query.body, query.text.size()}, edits),
                                    query.part({0, query.body}, edits))
                           .table);
}

Staging& Workspace::beside(const Target& target) {
  return target.distribution.is_local() ? staging
                                        : distributed_stagings.emplace_back(
                                              context, target.table, target.distribution, session);
}

void Workspace::clear() {
  staging.clear();
  std::ranges::for_each(distributed_stagings, &Staging::clear);
}

Columns Workspace::describe(const std::string& relation) {
  // A warehouse of many machines would run the subqueries all the same.
  const char* no_rows = context.warehouse.abilities().distributes ? "with no data" : "where 1 = 0";
  return session.describe(staging.compute("select * from " + relation + " q " + no_rows).table);
}

TableName side_table_of(const std::string& schema, const TableName& model) {
  return {schema, "model_" + digest(model.text())};
}

void Workspace::fill_side_table(const TableName& model, const Columns& columns,
                                const std::vector<std::string>& key, const std::string& select) {
  const TableName side = side_table(model);
  session.execute("drop table if exists " + dialect.table(side));
  execute_all(dialect.create_filled(side, definition_of(dialect, columns), select));
  index_side_table(context, session, side, pick_columns(columns, key));
}

void index_side_table(const LoadContext& context, Session& session, const TableName& table,
                      const Columns& key) {
  if (!context.warehouse.abilities().wants_indexes) {
    return;
  }
  Dialect::Index index{table.name + "_martsync_00000000_000000", false, names_of(key)};
  for (const Column& column : key) {
    index.types.push_back(context.dialect.type(column));
  }
  if (const std::string statement = context.dialect.create_index(table, index);
      !statement.empty()) {
    session.execute(statement);
  }
  session.analyze(table);
}

void Workspace::execute_all(const std::vector<std::string>& statements) {
  for (const std::string& statement : statements) {
    if (!statement.empty()) {
      script != nullptr ? script->run(statement) : void(session.execute(statement));
    }
  }
}

std::string Workspace::instant(const std::string& alias, const Column& column) const {
  const std::string value = alias + "." + quote_name(column.name);
  if (!column.type.is_temporal()) {
    throw Error(fmt::format("its time, {}, is {}: not a date or a timestamp", column.name,
                            dialect.type(column)),
                "Cast it in the SQL.");
  }
  return column.type.is(Kind::TimestampTz)
             ? cast(value, {"", column.type})
             : dialect.instant_of(cast(value, {"", {Kind::Timestamp}}), project.timezone);
}

std::string Workspace::casts(const std::string& alias, const Columns& columns) const {
  return join(columns, ", ", [&](const Column& column) {
    const std::string name = quote_name(column.name);
    return cast(alias + "." + name, column) + " as " + name;
  });
}

std::string Workspace::same_key(const Columns& key, const std::string& a,
                                const std::string& b) const {
  return martsync::same_key(dialect, key, a, b);
}

std::string same_key(const Dialect& dialect, const Columns& key, const std::string& a,
                     const std::string& b) {
  return join(key, " and ", [&](const Column& column) {
    const std::string name = "." + quote_name(column.name);
    return Target::Field{column, dialect.type(column)}.same_key(dialect, a + name, b + name);
  });
}

std::string Workspace::key_groups(const Columns& key, const std::string& alias) const {
  return martsync::key_groups(dialect, key, alias);
}

std::string key_groups(const Dialect& dialect, const Columns& key, const std::string& alias) {
  std::vector<std::string> groups;
  for (const Column& column : key) {
    const std::string value = groups.emplace_back(alias + "." + quote_name(column.name));
    std::ranges::remove_copy(dialect.compared(value, dialect.type(column)),
                             std::back_inserter(groups), value);
  }
  return join(groups);
}

std::string definition_of(const Dialect& dialect, const Columns& columns) {
  return join(columns, ", ", [&](const Column& column) {
    return quote_name(column.name) + " " + dialect.type(column);
  });
}

const Column& column_named(const Columns& columns, const Mention& mention) {
  if (const Column* exact = find_column(columns, mention.text)) {
    return *exact;
  }
  const auto found = std::ranges::find(columns, lower_case(mention.text), [](const Column& column) {
    return lower_case(column.name);
  });
  if (found == columns.end()) {
    throw mention.error("it has no column " + mention.text,
                        did_you_mean(mention.text, names_of(columns)));
  }
  return *found;
}

Columns columns_named(const Columns& columns, const std::vector<Mention>& mentions) {
  Columns named;
  for (const Mention& mention : mentions) {
    named.push_back(column_named(columns, mention));
  }
  return named;
}

Columns columns_of(const TableState& state) {
  Columns columns;
  for (const ColumnState& column : state.definition.value().columns) {
    columns.push_back(column.stored);
  }
  return columns;
}

}  // namespace martsync
