#include "connectors/sqlserver/catalog.h"

#include <fmt/format.h>

#include <algorithm>

#include "connectors/entry_feed.h"
#include "data/sql_text.h"

namespace martsync::sqlserver {

namespace {

using Relations = std::map<std::string, Relation>;  // By object id.

constexpr const char* masking_code = "masked";

constexpr const char* objects_query = R"(
select o.object_id, s.name, {object_name}, o.type, o.modify_date
from sys.objects o join sys.schemas s on s.schema_id = o.schema_id
where o.type in ('U', 'V') and o.is_ms_shipped = 0 and s.name not in ('sys', 'cdc', 'INFORMATION_SCHEMA'))";

constexpr const char* columns_query = R"(
select c.object_id, {column_name}, c.column_id, c.is_nullable, c.is_computed, c.is_masked, c.encryption_type, {type}
from sys.columns c join sys.types t on t.user_type_id = c.user_type_id
where c.is_hidden = 0 order by c.object_id, c.column_id)";

constexpr const char* indexes_query = R"(
select i.object_id, i.index_id, i.is_primary_key, i.is_unique, k.column_id, k.key_ordinal
from sys.indexes i join sys.index_columns k on k.object_id = i.object_id and k.index_id = i.index_id
where i.has_filter = 0 and i.is_disabled = 0 and i.is_hypothetical = 0 and k.key_ordinal > 0
order by i.object_id, i.is_primary_key desc, i.index_id, k.key_ordinal)";

constexpr const char* references_query = R"(
select parent_object_id, constraint_object_id, parent_column_id, referenced_object_id, referenced_column_id
from sys.foreign_key_columns order by constraint_object_id, constraint_column_id)";

constexpr const char* sizes_query = R"(
select p.object_id, sum(p.rows), sum(a.pages) * 8192 from sys.partitions p
cross apply (select sum(used_pages) as pages from sys.allocation_units
             where container_id in (p.hobt_id, p.partition_id)) a
where p.index_id in (0, 1) group by p.object_id)";

constexpr const char* babelfish_sizes_query = R"(
select object_id, cast(reltuples as bigint), pg_catalog.pg_table_size(oid)
from sys.tables join pg_catalog.pg_class on cast(oid as int) = object_id)";

// Babelfish lists an index on an expression, or on some rows, like any other.
constexpr const char* babelfish_indexes_query = R"(
select cast(indrelid as int), cast(indexrelid as int), cast(indisprimary as int), cast(indisunique as int), 
  cast((select number from pg_catalog.unnest(indkey) as numbers(number) order by (select 1) offset n - 1 rows fetch next 1 rows only) as int)
from pg_catalog.pg_index join sys.tables on cast(indrelid as int) = object_id, pg_catalog.generate_series(1, 32) as places(n)
where indpred is null and indexprs is null and n <= indnkeyatts order by 1, 3 desc, 2, n)";

constexpr const char* filtered_query = R"(
select p.target_object_id from sys.security_predicates p
join sys.security_policies s on s.object_id = p.object_id where s.is_enabled = 1 and p.predicate_type = 0)";

std::int64_t number(const TextRow& row, std::size_t index) {
  return std::stoll(row.at(index).value_or("0"));
}

/// Calls `use` for each row of `query` whose first value is the id of one of `relations`.
template <typename Use>
void for_rows(odbc::Connection& connection, const std::string& query, Relations& relations,
              const Use& use) {
  for (const TextRow& row : connection.fetch(query)) {
    if (const auto found = relations.find(text_in(row, 0)); found != relations.end()) {
      use(found->second, row);
    }
  }
}

std::string column_name(const Relation& relation, const std::string& id) {
  const auto found = std::ranges::find(relation.table.columns, id, &Column::id);
  return found == relation.table.columns.end() ? "" : found->name;
}

Error masked_error(const std::string& column, const char* how) {
  Error error(
      fmt::format("column {} {} dynamic data masking, and would arrive as its mask", column, how),
      "Grant UNMASK to this user, or leave the column out with exclude_columns.");
  error.code = masking_code;
  return error;
}

/// UNMASK is a right on the database, and from SQL Server 2022 on, on a table or a column too.
bool may_unmask(odbc::Connection& connection, const Relation& relation, const std::string& column) {
  return connection.fetch_value(
             fmt::format("select case when has_perms_by_name(quotename(db_name()), 'DATABASE', "
                         "'UNMASK') = 1 or "
                         "has_perms_by_name({}, 'OBJECT', 'UNMASK', quotename({}), 'COLUMN') = 1 "
                         "then 1 else 0 end",
                         literal(relation.from), literal(column))) == "1";
}

void add_column(Relation& relation, const std::string& name, const NativeType& type) {
  relation.table.columns.push_back(column_of(name, type));
  relation.types[name] = type;
  relation.table.fingerprint += fmt::format(";{} {}", name, type.text());
}

void add_columns(odbc::Connection& connection, const Facts& facts, Relations& relations) {
  for_rows(connection, catalog_sql(facts, columns_query), relations,
           [&](Relation& relation, const TextRow& row) {
             const std::string name = text_in(row, 1);
             const NativeType type = type_in(row, 7);
             const bool is_table = relation.table.form == SourceTable::Form::Table;
             add_column(relation, name, type);
             relation.table.columns.back().id = is_table ? text_in(row, 2) : "";
             relation.table.columns.back().nullable = !is_table || row[3] == "1";
             if (type.name == "rowversion" && is_table) {
               relation.rowversion = name;
             }
             if (row[4] == "1") {
               relation.computed.insert(name);
               relation.untracked =
                   "its computed column " + name + " can change while its rowversion does not";
             }
             if (row[5] == "1" && !may_unmask(connection, relation, name)) {
               relation.refused.emplace(name, masked_error(name, "is under"));
             }
             if (number(row, 6) != 0) {
               relation.refused.emplace(
                   name,
                   Error("column " + name + " is Always Encrypted, and would arrive as ciphertext",
                         "Leave the column out with exclude_columns."));
             }
           });
}

void add_indexes(odbc::Connection& connection, const Facts& facts, Relations& relations) {
  std::string last;
  for_rows(
      connection, facts.is_babelfish ? babelfish_indexes_query : indexes_query, relations,
      [&](Relation& relation, const TextRow& row) {
        if (const std::string id = text_in(row, 0) + "." + text_in(row, 1);
            std::exchange(last, id) != id) {
          relation.table.indexes.push_back({{}, row[3] == "1"});
        }
        relation.table.indexes.back().columns.push_back(column_name(relation, text_in(row, 4)));
      });
  for (auto& [id, relation] : relations) {
    SourceTable& table = relation.table;
    std::erase_if(table.indexes, [](const SourceIndex& index) {
      return std::ranges::contains(index.columns, "");
    });
    for (const SourceIndex& index : table.indexes) {  // The primary key comes first.
      if (table.key.empty() && index.unique &&
          std::ranges::none_of(pick_columns(table.columns, index.columns), &Column::nullable)) {
        table.key = index.columns;
      }
    }
  }
}

void add_references(odbc::Connection& connection, Relations& relations) {
  std::string last;
  for_rows(connection, references_query, relations, [&](Relation& relation, const TextRow& row) {
    const auto parent = relations.find(text_in(row, 3));
    if (parent == relations.end()) {
      return;
    }
    if (std::exchange(last, text_in(row, 1)) != row[1]) {
      relation.table.references.push_back({{}, parent->second.table.name, {}});
    }
    relation.table.references.back().columns.push_back(column_name(relation, text_in(row, 2)));
    relation.table.references.back().parent_columns.push_back(
        column_name(parent->second, text_in(row, 4)));
  });
}

}  // namespace

std::string Relation::sql(const std::string& column) const {
  return quote_name(table.name.name) + "." + quote_name(column);
}

std::string catalog_sql(const Facts& facts, const char* query) {
  // Babelfish shows names in lower case, and keeps their own spelling among PostgreSQL's options.
  const auto name = [&](const char* alias, const char* options, const char* row,
                        const char* option) {
    return !facts.is_babelfish
               ? fmt::format("{}.name", alias)
               : fmt::format(
                     "coalesce((select cast(option_value as nvarchar(128)) from {}, "
                     "pg_catalog.pg_options_to_table({}) where {} and option_name = '{}'), "
                     "{}.name)",
                     std::string_view(options).starts_with("rel") ? "pg_catalog.pg_class"
                                                                  : "pg_catalog.pg_attribute",
                     options, row, option, alias);
  };
  return fmt::format(fmt::runtime(query),
                     fmt::arg("object_name", name("o", "reloptions", "oid = o.object_id",
                                                  "bbf_original_rel_name")),
                     fmt::arg("column_name", name("c", "attoptions",
                                                  "attrelid = c.object_id and attnum = c.column_id",
                                                  "bbf_original_name")),
                     fmt::arg("type",
                              "case when t.is_user_defined = 1 and t.is_assembly_type = 0 then "
                              "type_name(c.system_type_id) "
                              "else t.name end, c.max_length, c.precision, c.scale"));
}

std::string text_in(const TextRow& row, std::size_t index) { return row.at(index).value_or(""); }

NativeType type_in(const TextRow& row, std::size_t first) {
  const auto at = [&](std::size_t offset) { return static_cast<int>(number(row, first + offset)); };
  return NativeType::of_catalog(text_in(row, first), at(1), at(2), at(3));
}

std::vector<Relation> list_relations(odbc::Connection& connection, const Facts& facts) {
  Relations relations;
  for (const TextRow& row : connection.fetch(catalog_sql(facts, objects_query))) {
    if (text_in(row, 2).starts_with(EntryFeed::prefix)) {
      continue;
    }
    const bool is_view = text_in(row, 3).starts_with('V');
    Relation relation{{{text_in(row, 1), text_in(row, 2)},
                       is_view ? SourceTable::Form::View : SourceTable::Form::Table}};
    relation.from = table_sql(relation.table.name);
    relation.table.identity = text_in(row, 0);
    // Switching a partition in brings rows with old versions, and shows only in the date.
    relation.table.fingerprint = text_in(row, 0) + " " + text_in(row, 4);
    relations.emplace(text_in(row, 0), std::move(relation));
  }
  add_columns(connection, facts, relations);
  add_indexes(connection, facts, relations);
  add_references(connection, relations);
  for_rows(connection, facts.is_babelfish ? babelfish_sizes_query : sizes_query, relations,
           [](Relation& relation, const TextRow& row) {
             relation.table.estimated_rows = std::max<std::int64_t>(number(row, 1), 0);
             relation.table.estimated_bytes = number(row, 2);
           });
  if (!facts.is_babelfish) {
    for_rows(connection, filtered_query, relations, [](Relation& relation, const TextRow& /*row*/) {
      relation.has_row_security = true;
      relation.untracked = "row-level security can hide or show rows without writing them";
      relation.table.notes.emplace_back(
          "row-level security is on: the copy has only the rows that this user sees");
    });
  }
  std::vector<Relation> listed;
  for (auto& [id, relation] : relations) {
    if (relation.rowversion.empty()) {
      relation.untracked = relation.table.form == SourceTable::Form::View
                               ? "it is a view"
                               : "it has no rowversion column";
    }
    listed.push_back(std::move(relation));
  }
  std::ranges::sort(listed, {}, [](const Relation& relation) { return relation.table.name; });
  return listed;
}

Relation describe_query(odbc::Connection& connection, const TableName& name,
                        const std::string& sql) {
  Relation relation{{name, SourceTable::Form::Query, sql},
                    enclose(sql) + " " + quote_name(name.name)};
  relation.untracked = "it is a query";
  odbc::Statement statement(connection);
  statement.execute("select * from " + relation.from + " where 1 = 0");
  for (const odbc::Described& column : statement.columns()) {
    add_column(relation, column.name, NativeType::of_result(column));
  }
  statement.finish();
  return relation;
}

Masked masked_columns(const std::vector<Relation>& relations) {
  Masked masked;
  for (const Relation& relation : relations) {
    for (const auto& [column, error] : relation.refused) {
      if (error.code == masking_code) {
        masked.emplace(relation.table.name, column);
      }
    }
  }
  return masked;
}

void refuse_masked(odbc::Connection& connection, const Masked& masked, Relation& relation) {
  if (!masked.empty() && !relation.table.fault && relation.table.form != SourceTable::Form::Table) {
    refuse_masked(connection.fetch(fmt::format(
                      "select name, source_schema, source_table, source_column from "
                      "sys.dm_exec_describe_first_result_set({}, null, 1) where is_hidden = 0",
                      literal("select * from " + relation.from))),
                  masked, relation);
  }
}

void refuse_masked(const TextTable& origins, const Masked& masked, Relation& relation) {
  for (const Column& column : relation.table.columns) {
    const auto origin =
        std::ranges::find(origins, column.name, [](const TextRow& row) { return text_in(row, 0); });
    if (origin == origins.end() || !origin->at(3)) {
      relation.refused.emplace(column.name,
                               masked_error(column.name, "is computed, perhaps from one under"));
    } else if (masked.contains({{text_in(*origin, 1), text_in(*origin, 2)}, text_in(*origin, 3)})) {
      relation.refused.emplace(column.name, masked_error(column.name, "comes from one under"));
    }
  }
}

}  // namespace martsync::sqlserver
