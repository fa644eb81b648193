#include "connectors/postgres/catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "connectors/postgres/citus.h"
#include "connectors/postgres/types.h"
#include "data/sql_text.h"

namespace martsync::postgres {
namespace {

// `tree` pairs each relation with itself and with its partitions at any depth.
constexpr const char* relations_query = R"(
with recursive tree(root, oid) as (
  select c.oid, c.oid from pg_class c join pg_namespace n on n.oid = c.relnamespace
  where c.relkind in ('r', 'p', 'v', 'm', 'f') and not c.relispartition and {which}
  union all
  select root, inhrelid from tree join pg_inherits i on inhparent = tree.oid
  join pg_class child on child.oid = inhrelid and child.relispartition
  where (to_jsonb(i) ->> 'inhdetachpending') is distinct from 'true'
), storage as (
  select root, sum(greatest(reltuples, 0)) filter (where relkind <> 'p')::bigint as tuples,
    max({heap_bytes}) / current_setting('block_size')::int as pages,
    sum({heap_bytes} + {toast_bytes}) as bytes,
    string_agg(p.oid::text, ',' order by p.oid) as members,
    bool_and(relkind = 'p' or relam = (select oid from pg_am where amname = 'heap')) as heap,
    bool_or(relfilenode <> pg_relation_filenode(p.oid)) as rewritten,
    sum(pg_stat_get_tuples_deleted(p.oid)) as deletes
  from tree join pg_class p using (oid) group by root
)
select c.oid, n.nspname, c.relname, c.relkind, tuples, pages, bytes, members, heap, rewritten,
  c.relrowsecurity, row_security_active(c.oid), c.relispopulated,
  has_schema_privilege(n.oid, 'usage') and has_any_column_privilege(c.oid, 'select'),
  has_table_privilege(c.oid, 'select'),
  c.relkind = 'r' and exists (select from pg_inherits where inhparent = c.oid),
  quote_ident(current_user), deletes, {is_on_workers}
from storage join pg_class c on c.oid = root join pg_namespace n on n.oid = c.relnamespace
order by 2, 3)";

// A NOT NULL that is NOT VALID, as version 18 allows, says nothing of the rows that are there.
constexpr const char* columns_query = R"(
select attrelid, attnum, attname, atttypid, atttypmod, attndims,
  attnotnull and not exists (select from pg_constraint where conrelid = attrelid and contype = 'n'
    and not convalidated and attnum = any(conkey)),
  case when attgenerated = 'v' then
    (select md5(adbin::text) from pg_attrdef where adrelid = attrelid and adnum = attnum) end
from pg_attribute where attrelid = any('{{{}}}'::oid[]) and attnum > 0 and not attisdropped
order by 1, 2)";

// The best key comes first.
constexpr const char* indexes_query = R"(
select indrelid, array_to_string(indkey[0:indnkeyatts - 1], ' '), indisunique, indimmediate
from pg_index join pg_class c on c.oid = indexrelid join pg_am am on am.oid = relam
where indrelid = any('{{{}}}'::oid[]) and indisvalid and indpred is null and indexprs is null
  and amname in ('btree', 'hash')
order by indisprimary desc, indnkeyatts, indkey::text)";

constexpr const char* references_query = R"(
select conrelid, array_to_string(conkey, ' '), n.nspname, p.relname, k.attname, k.place
from pg_constraint join pg_class p on p.oid = confrelid join pg_namespace n on n.oid = relnamespace,
  lateral (select attname, array_position(confkey, attnum) as place from pg_attribute
           where attrelid = confrelid and attnum = any(confkey)) k
where contype = 'f' and convalidated and conparentid = 0 and conrelid = any('{{{}}}'::oid[])
order by conrelid, conname, k.place)";

std::string text(const TextRow& row, std::size_t index) { return row.at(index).value_or(""); }
std::int64_t number(const TextRow& row, std::size_t index) {
  return std::stoll(row.at(index).value_or("0"));
}
bool flag(const TextRow& row, std::size_t index) { return row.at(index) == "t"; }

std::optional<Error> fault_of(const TextRow& row, const TableName& name) {
  const std::string user = text(row, 16);
  if (!flag(row, 13)) {
    return Error(
        "permission denied: " + user + " may not read it",
        fmt::format("As its owner: grant usage on schema {0} to {2}; grant select on {1} to "
                    "{2}. Or leave it out with exclude.",
                    quote_name(name.schema), sql_name(name), user));
  }
  if (flag(row, 11)) {
    return Error(
        "its row security would hide rows from " + user,
        fmt::format("As a superuser: alter role {} bypassrls. Or leave it out with exclude.",
                    user));
  }
  if (!flag(row, 12)) {
    return Error("the materialized view has not been populated",
                 "Refresh it, or leave it out with exclude.");
  }
  return std::nullopt;
}

Relation to_relation(const TextRow& row, bool locked) {
  const std::string kind = text(row, 3);
  const bool whole_table_right = flag(row, 14);
  Relation relation{{{text(row, 1), text(row, 2)}}};
  SourceTable& table = relation.table;
  table.form = kind == "v" || kind == "m" ? SourceTable::Form::View : SourceTable::Form::Table;
  table.identity = text(row, 0);
  table.fingerprint = text(row, 7);
  std::istringstream members(text(row, 7));
  for (std::string member; std::getline(members, member, ',');) {
    relation.members.push_back(static_cast<Oid>(std::stoul(member)));
  }
  table.estimated_bytes = number(row, 6);
  constexpr std::int64_t usual_row_bytes = 100;
  table.estimated_rows =
      number(row, 4) > 0 ? number(row, 4) : table.estimated_bytes / usual_row_bytes;
  table.fault = fault_of(row, table.name);
  if (locked && flag(row, 9)) {
    table.fault = Error("it was rewritten as the run began");
    table.fault->retry = Error::Retry::Later;
  }
  if (flag(row, 15)) {
    table.notes.emplace_back(
        "only its own rows are copied: each table that inherits from it has its own copy");
  }

  relation.from = (kind == "r" || kind == "f" ? "only " : "") + sql_name(table.name);
  if (whole_table_right && (kind == "r" || kind == "p" || kind == "v")) {
    relation.lock = relation.from;
  }
  if (kind == "v") {
    relation.untracked = "it is a view";
  } else if (!flag(row, 8) || flag(row, 18)) {
    relation.untracked = "its rows are in a foreign table or other storage";
  } else if (!whole_table_right) {
    relation.untracked = "only some of its columns may be read";
  } else {
    relation.pages = number(row, 5);
    relation.deletes = number(row, 17);
    relation.partitions = kind == "p" ? "tableoid = any('{" + text(row, 7) + "}'::oid[])" : "";
    if (flag(row, 10)) {
      relation.untracked = "it has row security";
    } else if (kind == "m") {
      relation.untracked = "it is a materialized view";
    }
  }
  return relation;
}

/// Gives each column the type that `declared` has for it, in the same order.
void set_types(Connection& connection, const std::vector<Relation*>& relations,
               const std::vector<DeclaredType>& declared) {
  const std::vector<ResolvedType> types = resolve_types(connection, declared);
  auto type = types.begin();
  for (Relation* relation : relations) {
    for (Column& column : relation->table.columns) {
      column.type = type->type;
      column.native = type->native;
      relation->table.fingerprint +=
          fmt::format(" {}:{}:{}", column.id, type->native, type->fingerprint);
      if (type->names_objects && relation->untracked.empty()) {
        relation->untracked = "column " + column.name + " holds names from the catalog";
      }
      ++type;
    }
  }
}

std::vector<std::string> column_names(const SourceTable& table, const std::string& numbers) {
  std::vector<std::string> names;
  std::istringstream stream(numbers);
  for (std::string id; stream >> id;) {
    names.push_back(std::ranges::find(table.columns, id, &Column::id)->name);
  }
  return names;
}

void add_details(Connection& connection, std::vector<Relation>& relations) {
  std::map<std::string, Relation*> by_oid;
  for (Relation& relation : relations) {
    by_oid[relation.table.identity] = &relation;
  }
  const std::string oids = join(by_oid, ",", [](const auto& entry) { return entry.first; });
  const std::vector<TextTable> details =
      connection.fetch_each({fmt::format(columns_query, oids), fmt::format(indexes_query, oids),
                             fmt::format(references_query, oids)});

  std::vector<Relation*> in_order;
  std::vector<DeclaredType> declared;
  for (const TextRow& row : details.at(0)) {
    Relation* relation = by_oid.at(text(row, 0));
    if (relation->table.columns.empty()) {
      in_order.push_back(relation);
    }
    relation->table.columns.push_back(
        {.name = text(row, 2), .nullable = !flag(row, 6), .id = text(row, 1)});
    relation->table.fingerprint += text(row, 7);
    declared.push_back({static_cast<Oid>(number(row, 3)), static_cast<int>(number(row, 4)),
                        static_cast<int>(number(row, 5))});
  }
  set_types(connection, in_order, declared);

  for (const TextRow& row : details.at(1)) {
    SourceTable& table = by_oid.at(text(row, 0))->table;
    const SourceIndex index{column_names(table, text(row, 1)), flag(row, 2)};
    if (table.key.empty() && index.unique &&
        std::ranges::none_of(pick_columns(table.columns, index.columns), &Column::nullable)) {
      table.key = index.columns;
    }
    table.indexes.push_back(index);
    by_oid.at(text(row, 0))->defers_uniqueness |= !flag(row, 3);
  }
  for (const TextRow& row : details.at(2)) {
    SourceTable& table = by_oid.at(text(row, 0))->table;
    if (number(row, 5) == 1) {
      table.references.push_back(
          {column_names(table, text(row, 1)), {text(row, 2), text(row, 3)}, {}});
    }
    table.references.back().parent_columns.push_back(text(row, 4));
  }
}

std::vector<Relation> read_relations(Connection& connection, const std::string& which,
                                     bool locked) {
  const std::string query = fmt::format(
      relations_query, fmt::arg("which", which), fmt::arg("is_on_workers", is_on_workers),
      fmt::arg("heap_bytes", locked ? "pg_relation_size(p.oid)"
                                    : "relpages * current_setting('block_size')::bigint"),
      fmt::arg("toast_bytes",
               locked ? "coalesce(pg_relation_size(nullif(reltoastrelid, 0)), 0)" : "0"));
  std::vector<Relation> relations;
  for (const TextRow& row : connection.fetch(query)) {
    relations.push_back(to_relation(row, locked));
  }
  add_details(connection, relations);
  return relations;
}

}  // namespace

std::string sql_name(const TableName& name) {
  return quote_name(name.schema) + "." + quote_name(name.name);
}

std::vector<Relation> list_relations(Connection& connection) {
  return read_relations(connection, "nspname !~ '^pg_' and nspname <> 'information_schema'", false);
}

std::vector<Relation> describe_locked(Connection& connection, const std::vector<TableName>& names) {
  const std::string list =
      join(names, ", ", [](const TableName& name) { return quote_text(sql_name(name)); });
  return read_relations(
      connection,
      "c.oid in (select to_regclass(name) from unnest(array[" + list + "]::text[]) name)", true);
}

Relation describe_query(Connection& connection, const TableName& name, const std::string& sql) {
  Relation relation{{name, SourceTable::Form::Query, sql}};
  relation.from = enclose(sql) + " " + quote_name(name.name);
  relation.untracked = "it is a query";
  const Result result = connection.execute("select * from " + relation.from + " limit 0");
  std::vector<DeclaredType> declared;
  for (int index = 0; index < PQnfields(result.get()); ++index) {
    relation.table.columns.push_back({PQfname(result.get(), index)});
    declared.push_back({PQftype(result.get(), index), PQfmod(result.get(), index)});
  }
  // The locks that the query has just taken show what it reads.
  relation.lock = text(connection.fetch(R"(
select string_agg('only ' || relation::regclass, ', ') from pg_locks join pg_class c on c.oid = relation
where pid = pg_backend_pid() and relkind in ('r', 'p', 'v') and c.oid >= 16384
  and has_table_privilege(c.oid, 'select') and has_schema_privilege(relnamespace, 'usage'))")[0],
                       0);
  set_types(connection, {&relation}, declared);
  return relation;
}

std::string database_identity(Connection& connection) {
  // A crash of one backend leaves the start time as it was, but resets the statistics.
  return text(connection.fetch(R"(
select concat_ws('/', extract(epoch from pg_postmaster_start_time()),
  extract(epoch from pg_stat_get_bgwriter_stat_reset_time()), oid)
from pg_database where datname = current_database())")[0],
              0);
}

}  // namespace martsync::postgres
