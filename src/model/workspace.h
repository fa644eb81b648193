#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "load/staging.h"
#include "load/target.h"
#include "model/graph.h"
#include "model/script.h"
#include "state/store.h"

namespace martsync {

/// The tables that a model's inputs turn out to be, in one warehouse.
class Inputs {
 public:
  Inputs(const StoredTables& stored, const States& states) : stored_(stored), states_(states) {}

  /// Nothing where the warehouse has no such table.
  [[nodiscard]] std::optional<StoredTable> table(const TableName& name,
                                                 const TableName& written) const;
  [[nodiscard]] bool is(const TableName& name, const TableName& written,
                        const TableName& table) const;
  /// The state of the copy or the model that a table is, or is a part of; null if there is none.
  [[nodiscard]] const TableState* owner(const TableName& name, const TableName& written) const;
  [[nodiscard]] const TableState* owner(const Input& input) const {
    return owner(input.name, input.written);
  }
  /// The instant of the sources that a model in step with its inputs shows, at the latest `now`.
  [[nodiscard]] Instant shown_by(const Model& model, Instant now) const;
  [[nodiscard]] bool is_tracked(const Input& input) const;

  std::vector<TableName> coming;  ///< For a plan: the tables that its run would fill.

 private:
  const StoredTables& stored_;
  const States& states_;
};

/// Where a model keeps what it needs beside its rows.
TableName side_table_of(const std::string& schema, const TableName& model);

/// One open transaction, in which models are built.
struct Workspace {
  Workspace(LoadContext& load_context, Session& open, const ProjectSettings& of, States known)
      : context(load_context),
        session(open),
        dialect(load_context.dialect),
        project(of),
        states(std::move(known)),
        inputs(load_context.stored, states),
        staging(load_context, {state_schema, "models"}, {}, open) {}

  /// The result of a SELECT, in a table that lasts until the commit.
  Stage compute(const std::string& select) {
    return script != nullptr ? script->compute(select) : staging.compute(select);
  }
  /// The same, as SQL.
  std::string keep(const std::string& select) { return dialect.table(compute(select).table); }
  /// For work tables that are kept where the rows of `target` are.
  Staging& beside(const Target& target);
  /// Drops every work table.
  void clear();
  /// A user's query as something to write after FROM, before an alias.
  std::string relation(const Query& query, const Query::Edits& edits = {});
  /// The columns of a relation. It reads no row.
  Columns describe(const std::string& relation);
  [[nodiscard]] TableName side_table(const TableName& model) const {
    return side_table_of(side_schema, model);
  }
  /// Makes the side table anew, and indexes it.
  void fill_side_table(const TableName& model, const Columns& columns,
                       const std::vector<std::string>& key, const std::string& select);
  void execute_all(const std::vector<std::string>& statements);

  [[nodiscard]] std::string type(Kind kind) const { return dialect.type({"", {kind}}); }
  [[nodiscard]] std::string cast(const std::string& value, const Column& to) const {
    return "cast(" + value + " as " + dialect.type(to) + ")";
  }
  [[nodiscard]] std::string constant(const std::string& text, Kind kind) const {
    return cast(dialect.literal(text), {"", {kind}});
  }
  [[nodiscard]] std::string truth(bool value) const {
    return cast(value ? "1" : "0", {"", {Kind::Boolean}});
  }
  [[nodiscard]] std::string now() const {
    return script != nullptr ? script->clock : instant_sql(dialect, context.instant);
  }
  /// `alias.column` as an instant. A time with no zone is in the project's.
  [[nodiscard]] std::string instant(const std::string& alias, const Column& column) const;
  /// `cast(alias."a" as type) as "a", ...`
  [[nodiscard]] std::string casts(const std::string& alias, const Columns& columns) const;
  /// Whether two rows have the very same values in these columns, and so are of one key.
  [[nodiscard]] std::string same_key(const Columns& key, const std::string& a,
                                     const std::string& b) const;
  /// What to group by so that rows fall together just where `same_key` holds.
  [[nodiscard]] std::string key_groups(const Columns& key, const std::string& alias) const;

  LoadContext& context;
  Session& session;
  const Dialect& dialect;
  const ProjectSettings& project;
  States states;  ///< Of the models and their inputs, as this transaction leaves them.
  Inputs inputs;
  Staging staging;
  std::list<Staging> distributed_stagings;
  std::string side_schema = state_schema;
  bool changed_catalog = false;
  Script* script =
      nullptr;  ///< Where given, `compute` and `execute_all` add to it, and run nothing.
};

/// As the members of Workspace.
std::string same_key(const Dialect& dialect, const Columns& key, const std::string& a,
                     const std::string& b);
std::string key_groups(const Dialect& dialect, const Columns& key, const std::string& alias);
void index_side_table(const LoadContext& context, Session& session, const TableName& table,
                      const Columns& key);

/// `"a" integer, "b" text`
std::string definition_of(const Dialect& dialect, const Columns& columns);

/// The column that the project file means, in any letter case. Throws if there is none.
const Column& column_named(const Columns& columns, const Mention& mention);
Columns columns_named(const Columns& columns, const std::vector<Mention>& mentions);

/// The columns that a model's table has, as its state records them.
Columns columns_of(const TableState& state);

}  // namespace martsync
