#include "connectors/duckdb/catalog.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "data/sql_text.h"
#include "engine/carrying.h"

namespace martsync::duckdb {
namespace {

using Names = std::vector<std::string>;

/// What a killed run of martsync leaves in a warehouse is no one's table.
constexpr const char* relations = R"(
select label, table_name, estimated_size, path from (
  select schema_oid, table_name, estimated_size from duckdb_tables()
  where not starts_with(table_name, '_martsync_')
  union all
  select schema_oid, view_name, null from duckdb_views() where not internal
) join schemas using (schema_oid))";

constexpr const char* table_columns = R"(
select label, table_name, column_name, data_type, is_nullable
from duckdb_columns() join schemas using (schema_oid) order by table_oid, column_index)";

/// The primary key comes first.
constexpr const char* constraints = R"(
select label, table_name, to_json(constraint_column_names), referenced_table,
  to_json(referenced_column_names)
from duckdb_constraints() join schemas using (schema_oid)
where constraint_type in ('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY')
order by constraint_type, constraint_index)";

constexpr const char* indexes = R"(
select label, table_name, to_json(try_cast(expressions as VARCHAR[])), is_unique
from duckdb_indexes() join schemas using (schema_oid) order by index_name)";

std::string path_of(const TextRow& relation) {
  return relation[3].value_or("") + "." + quote_name(relation[1].value_or(""));
}

Names names_in(const std::optional<std::string>& json) {
  return nlohmann::json::parse(json.value_or("[]")).get<Names>();
}

Column column_of(const std::string& name, const std::string& native) {
  return {name, engine::carrying_type(native), native};
}

/// Nothing unless each expression is a plain column.
std::optional<Names> plain_columns(const SourceTable& table, const Names& expressions) {
  Names names;
  for (const std::string& expression : expressions) {
    const auto found = std::ranges::find_if(table.columns, [&](const Column& column) {
      const std::string name = lower_case(column.name);
      return lower_case(expression) == name || lower_case(expression) == quote_name(name);
    });
    if (found == table.columns.end()) {
      return std::nullopt;
    }
    names.push_back(found->name);
  }
  return names.empty() ? std::nullopt : std::optional(names);
}

void add_index(SourceTable& table, const Names& expressions, bool unique) {
  const std::optional<Names> columns = plain_columns(table, expressions);
  if (!columns) {
    return;
  }
  if (table.key.empty() && unique &&
      std::ranges::none_of(pick_columns(table.columns, *columns), &Column::nullable)) {
    table.key = *columns;
  }
  table.indexes.push_back({*columns, unique});
}

}  // namespace

std::string with_schemas(const std::string& select) {
  return R"(with recursive schemas(schema_oid, label, path) as (
  select oid, schema_name, concat('"', replace(database_name, '"', '""'), '"."', replace(schema_name, '"', '""'), '"')
  from duckdb_schemas() where database_name = current_database() and parent_schema_oid is null
  union all
  select oid, concat(label, '_', schema_name), concat(path, '."', replace(schema_name, '"', '""'), '"')
  from duckdb_schemas() join schemas on schema_oid = parent_schema_oid
) )" + select;
}

std::map<TableName, std::string> table_paths(engine::Connection& connection) {
  std::map<TableName, std::string> paths;
  for (const TextRow& row : connection.fetch(with_schemas(relations))) {
    paths[{row[0].value_or(""), row[1].value_or("")}] = path_of(row);
  }
  return paths;
}

std::vector<SourceTable> describe_tables(engine::Connection& connection) {
  std::map<TableName, SourceTable> found;
  std::map<TableName, std::string> paths;
  for (const TextRow& row : connection.fetch(with_schemas(relations))) {
    const TableName name{row[0].value_or(""), row[1].value_or("")};
    found[name] = {name, row[2] ? SourceTable::Form::Table : SourceTable::Form::View};
    found[name].estimated_rows = std::stoll(row[2].value_or("0"));
    if (const auto [other, is_free] = paths.emplace(name, path_of(row)); !is_free) {
      found[name].fault =
          Error(fmt::format("{} and {} would have one name", other->second, path_of(row)),
                "Leave it out with exclude, and read each with sql.");
    }
  }
  const auto each = [&](const char* select, const auto& add) {
    for (const TextRow& row : connection.fetch(with_schemas(select))) {
      const auto table = found.find({row[0].value_or(""), row[1].value_or("")});
      if (table != found.end() && table->second.form == SourceTable::Form::Table &&
          !table->second.fault) {
        add(table->second, row);
      }
    }
  };
  each(table_columns, [](SourceTable& table, const TextRow& row) {
    constexpr std::int64_t usual_cell_bytes = 12;
    table.columns.push_back(column_of(row[2].value_or(""), row[3].value_or("")));
    table.columns.back().nullable = row[4] == "true";
    table.estimated_bytes += table.estimated_rows * usual_cell_bytes;
  });
  each(constraints, [](SourceTable& table, const TextRow& row) {
    if (row[3]) {
      table.references.push_back(
          {names_in(row[2]), {table.name.schema, *row[3]}, names_in(row[4])});
    } else {
      add_index(table, names_in(row[2]), true);
    }
  });
  each(indexes, [](SourceTable& table, const TextRow& row) {
    add_index(table, names_in(row[2]), row[3] == "true");
  });

  std::vector<SourceTable> tables;
  for (auto& [name, table] : found) {
    // The catalog has a view's columns as they were when it was made.
    if (table.form == SourceTable::Form::View) {
      try {
        table.columns = describe_select(connection, "select * from " + paths.at(name));
      } catch (const Error& error) {
        table.fault = error;
      }
    }
    tables.push_back(std::move(table));
  }
  return tables;
}

Columns describe_select(engine::Connection& connection, const std::string& select) {
  Columns columns;
  for (const TextRow& row : connection.describe(select)) {
    columns.push_back(column_of(row[0].value_or(""), row[1].value_or("")));
  }
  return columns;
}

}  // namespace martsync::duckdb
