#include "model/entity.h"

#include <fmt/format.h>

#include "data/sql_text.h"
#include "load/change_set.h"
#include "model/storage.h"

namespace martsync {
namespace {

bool gives(const Contribution& from, const std::string& column) {
  return std::ranges::any_of(from.columns, [&](const auto& each) { return each.first == column; });
}

/// The first value that is not NULL, of the tables `c0`, `c1` and so on.
std::string first_given(const ModelSettings& entity, const std::string& column) {
  std::vector<std::string> values;
  for (std::size_t index = 0; index < entity.from.size(); ++index) {
    if (gives(entity.from[index], column)) {
      values.push_back(fmt::format("c{}.{}", index, quote_name(column)));
    }
  }
  return values.size() == 1 ? values.front() : "coalesce(" + join(values) + ")";
}

/// For `delete_when: any`. The side table has a row for each key and each table that has it. For a
/// deleted entity it also has the row's hash, which shows when that table writes it again.
/// Returns a relation of the keys that live.
std::string living_keys(Build& build, const std::vector<std::string>& parts) {
  Workspace& space = build.space;
  const Dialect& dialect = space.dialect;
  const std::string key = join(qualified("", names_of(build.key)));
  std::vector<std::string> selects;
  std::vector<std::string> names;
  for (const Contribution& from : build.settings.from) {
    Dialect::Expressions row;
    for (const Column& column : build.given) {
      if (gives(from, column.name)) {
        row.push_back(dialect.hashed(quote_name(column.name), dialect.type(column)));
      }
    }
    selects.push_back(fmt::format("select {}, {} as _martsync_from, {} as _martsync_hash from {}",
                                  key,
                                  names.emplace_back(space.constant(from.table.text, Kind::Text)),
                                  space.cast(dialect.row_hash(row), {}), parts[selects.size()]));
  }
  const std::string present = space.keep(join(selects, " union all "));

  const TableName side = space.side_table(build.model.target());
  const std::string in_scope =
      build.scope ? build.scope->holds(dialect, qualified("t", names_of(build.key))) : "";
  const std::string was =
      !build.scope && (build.stored.empty() || !space.session.has_table(side))
          ? fmt::format("(select t.*, 0 as _martsync_deleted from {} t where 1 = 0)", present)
          : space.keep(fmt::format(
                "select {}, _martsync_from, _martsync_hash, _martsync_deleted from {} t where {}",
                space.casts("t", build.key), dialect.table(side),
                both("_martsync_from in (" + join(names) + ")", in_scope)));
  const std::string same =
      space.same_key(build.key, "n", "w") + " and n._martsync_from = w._martsync_from";
  const std::string verdicts = space.keep(fmt::format(
      "select {key}, case when max(_martsync_lost) = 1 then 1 when max(_martsync_written) = 1 then "
      "0 "
      "else max(_martsync_deleted) end as _martsync_deleted from ("
      "select {new_key}, 0 as _martsync_lost, case when w._martsync_from is null or "
      "w._martsync_hash <> n._martsync_hash then 1 else 0 end as _martsync_written, "
      "w._martsync_deleted from {present} n left join {was} w on {same} union all "
      "select {key}, 1, 0, 1 from {was} w where not exists (select 1 from {present} n where {same})"
      ") v group by {groups}",
      fmt::arg("key", key), fmt::arg("new_key", join(qualified("n", names_of(build.key)))),
      fmt::arg("present", present), fmt::arg("was", was), fmt::arg("same", same),
      fmt::arg("groups", space.key_groups(build.key, "v"))));

  const std::string remembered = fmt::format(
      "select {}, n._martsync_from, case when v._martsync_deleted = 1 then n._martsync_hash end as "
      "_martsync_hash, v._martsync_deleted from {} n join {} v on {}",
      join(qualified("n", names_of(build.key))), present, verdicts,
      space.same_key(build.key, "n", "v"));
  if (build.scope) {
    space.execute_all({dialect.delete_from(side, "", in_scope),
                       "insert into " + dialect.table(side) + " " + remembered});
  } else {
    Columns columns = build.key;
    columns.insert(columns.end(), {{"_martsync_from", {Kind::Text}},
                                   {"_martsync_hash", {Kind::Text}},
                                   {"_martsync_deleted", {Kind::Int32}}});
    space.fill_side_table(build.model.target(), columns, names_of(build.key), remembered);
  }
  return fmt::format("(select {} from {} where _martsync_deleted = 0)", key, verdicts);
}

}  // namespace

std::string entity_shape(const ModelSettings& entity, const std::vector<std::string>& rows) {
  std::vector<std::string> names;
  std::vector<std::string> tables;
  for (const Contribution& from : entity.from) {
    for (const auto& [name, expression] : from.columns) {
      if (!std::ranges::contains(names, name)) {
        names.push_back(name);
      }
    }
    tables.push_back(fmt::format("{} c{}", rows[tables.size()], tables.size()));
  }
  const std::string list = join(names, ", ", [&](const std::string& name) {
    return first_given(entity, name) + " as " + quote_name(name);
  });
  return fmt::format("(select {} from {})", list, join(tables));
}

void forget_deleted_rows(Session& session, const Dialect& dialect, const TableName& side_table) {
  session.execute(
      dialect.update(side_table, "_martsync_hash = null", "", "_martsync_hash is not null"));
}

Query::Edits live_rows_only(const Build& build, const Query& query) {
  if (build.settings.kind != ModelKind::Entity) {
    return {};
  }
  for (std::size_t index = 0; index < query.tables.size(); ++index) {
    const TableMention& table = query.tables[index];
    const TableState* owner = build.space.inputs.owner(table.name, table.written);
    if (table.span.end == query.text.size() && owner != nullptr &&
        owner->definition->soft_deletes &&
        build.space.inputs.is(table.name, table.written, owner->target)) {
      return {query.reading(index, fmt::format("(select * from {} where {} is null)",
                                               query.part(table.span), deleted_at))};
    }
  }
  return {};
}

EntityChange entity_change(Build& build, const TableName& table, const std::string& touched) {
  Workspace& space = build.space;
  TableState& state = space.states.at(build.model.target());
  Storage storage(build, state, {});
  storage.recall();
  for (Column& column : build.key) {
    column.nullable = false;
  }
  const std::vector<std::string> key = names_of(build.key);
  std::vector<std::string> selects;
  for (const ModelQuery& of : build.model.queries) {
    if (space.inputs.is(of.query.tables.front().name, of.query.tables.front().written, table)) {
      selects.push_back(fmt::format("select {} from ({}) q", space.casts("q", build.key),
                                    of.query.whole({of.query.reading(0, touched)})));
    }
  }
  const std::string keys = space.keep(join(selects, " union all "));
  const Scope& scope = build.scope.emplace(
      Scope{space.compute(fmt::format("select distinct {} from {} k",
                                      as_scope_keys(qualified("k", key)), keys)),
            build.key});
  for (const ModelQuery& of : build.model.queries) {
    build.rows.push_back(rows_in_scope(space, of, live_rows_only(build, of.query), key, scope));
  }
  build.stored = space.keep(fmt::format(
      "select {} from {} t where {}", join(qualified("t", names_of(build.columns))),
      space.dialect.table(state.target), scope.holds(space.dialect, qualified("t", key))));
  const std::string rows = space.keep(
      fmt::format("select {} from ({}) q", space.casts("q", build.columns), entity_rows(build)));
  return {storage.target(false), rows,
          fmt::format("select 1 from {} where {} is null union all select 1 from {} q group by {} "
                      "having count(*) > 1",
                      keys, join(qualified("", key), " is null or "), rows,
                      space.key_groups(build.key, "q"))};
}

std::string entity_rows(Build& build) {
  Workspace& space = build.space;
  const ModelSettings& entity = build.settings;
  const std::string key = join(qualified("", names_of(build.key)));
  std::vector<std::string> parts;
  std::string joins;
  for (std::size_t index = 0; index < entity.from.size(); ++index) {
    Columns own = build.given;
    std::erase_if(own,
                  [&](const Column& column) { return !gives(entity.from[index], column.name); });
    const Stage part =
        space.compute(fmt::format("select {} from {} q", space.casts("q", own), build.rows[index]));
    build.check_key(index, part.table);
    const std::string alias = fmt::format("c{}", index);
    joins +=
        fmt::format(" left join {} {} on {}", parts.emplace_back(space.dialect.table(part.table)),
                    alias, space.same_key(build.key, "k", alias));
  }
  const std::string keys =
      entity.deleted_by_any
          ? living_keys(build, parts)
          : fmt::format(
                "(select {} from ({}) k group by {})", key,
                join(parts, " union all ",
                     [&](const std::string& part) { return "select " + key + " from " + part; }),
                space.key_groups(build.key, "k"));
  const std::string list = join(build.given, ", ", [&](const Column& column) {
    return space.cast(first_given(entity, column.name), column) + " as " + quote_name(column.name);
  });
  const std::string merged = fmt::format("(select {} from {} k{})", list, keys, joins);
  if (build.stored.empty()) {
    return fmt::format("select m.*, {0} as {1}, {0} as {2} from {3} m", space.now(), inserted_at,
                       updated_at, merged);
  }
  Target old;
  for (const Column& column : build.given) {
    old.fields.push_back({column, space.dialect.type(column), "t." + quote_name(column.name)});
  }
  return fmt::format(
      "select m.*, coalesce(t.{1}, {0}) as {1}, case when t.{2} is not null and {3} then t.{2} "
      "else {0} end as {2} from {4} m left join {5} t on {6}",
      space.now(), inserted_at, updated_at, old.same_row(space.dialect, "m"), merged, build.stored,
      space.same_key(build.key, "m", "t"));
}

}  // namespace martsync
