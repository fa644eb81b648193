#include "connectors/sqlserver/stored.h"

#include <map>

#include "connectors/sqlserver/catalog.h"

namespace martsync::sqlserver {
namespace {

constexpr const char* stored_objects_query = R"(
select o.object_id, s.name, {object_name}, o.type from sys.objects o join sys.schemas s on s.schema_id = o.schema_id
where o.type in ('U', 'V') and o.is_ms_shipped = 0)";

constexpr const char* stored_columns_query = R"(
select c.object_id, {column_name}, {type} from sys.columns c join sys.types t on t.user_type_id = c.user_type_id
order by c.object_id, c.column_id)";

constexpr const char* stored_indexes_query =
    "select object_id, name from sys.indexes where name is not null";

constexpr const char* foreign_keys_query =
    "select parent_object_id, name, referenced_object_id from sys.foreign_keys";

constexpr const char* index_columns_query = R"(
select i.name, {column_name}, {type}
from sys.indexes i join sys.index_columns k on k.object_id = i.object_id and k.index_id = i.index_id
join sys.columns c on c.object_id = k.object_id and c.column_id = k.column_id
join sys.types t on t.user_type_id = c.user_type_id where k.key_ordinal > 0 and i.object_id = )";

/// Babelfish adds the table's name and a hash to an index's. One of ours ends in 8 and then 6
/// digits.
std::string given_name(const std::string& name, const Facts& facts) {
  if (!facts.is_babelfish || !name.starts_with("_martsync_")) {
    return name;
  }
  return name.substr(0, name.starts_with("_martsync_key_") ? 29 : 25);
}

}  // namespace

std::vector<StoredTable> stored_tables(odbc::Connection& connection, const Facts& facts) {
  std::map<std::string, StoredTable> by_id;
  for (const TextRow& row : connection.fetch(catalog_sql(facts, stored_objects_query))) {
    by_id[text_in(row, 0)] = {{text_in(row, 1), text_in(row, 2)}, text_in(row, 3).starts_with('V')};
  }
  const auto for_rows = [&](const char* query, const auto& use) {
    for (const TextRow& row : connection.fetch(catalog_sql(facts, query))) {
      if (const auto found = by_id.find(text_in(row, 0)); found != by_id.end()) {
        use(found->second, row);
      }
    }
  };
  for_rows(stored_columns_query, [](StoredTable& table, const TextRow& row) {
    table.columns.push_back({text_in(row, 1), type_in(row, 2).text()});
  });
  for_rows(stored_indexes_query, [&](StoredTable& table, const TextRow& row) {
    table.indexes.push_back(given_name(text_in(row, 1), facts));
  });
  for_rows(foreign_keys_query, [&](StoredTable& table, const TextRow& row) {
    if (const auto parent = by_id.find(text_in(row, 2)); parent != by_id.end()) {
      table.foreign_keys.push_back({text_in(row, 1), parent->second.name});
    }
  });
  std::vector<StoredTable> tables;
  tables.reserve(by_id.size());
  for (auto& [id, table] : by_id) {
    tables.push_back(std::move(table));
  }
  return tables;
}

Columns stored_columns(odbc::Connection& connection, const Facts& facts, const TableName& table) {
  const std::string catalog = table.database.empty() ? "sys" : quote_name(table.database) + ".sys";
  Columns columns;
  for (const TextRow& row : connection.fetch(
           catalog_sql(facts, "select {column_name}, {type} from ") + catalog + ".columns c join " +
           catalog + ".types t on t.user_type_id = c.user_type_id where c.object_id = object_id(" +
           literal(table_sql(table)) + ") order by c.column_id")) {
    const NativeType type = type_in(row, 1);
    NativeType in_microseconds = type;
    in_microseconds.scale = type.name == "decimal" ? type.scale : std::min(type.scale, 6);
    columns.push_back({text_in(row, 0), in_microseconds.carried(), type.text(), true});
  }
  return columns;
}

std::vector<Dialect::Index> our_indexes(odbc::Connection& connection, const Facts& facts,
                                        const TableName& table) {
  std::vector<Dialect::Index> indexes;
  for (const TextRow& row :
       connection.fetch(catalog_sql(facts, index_columns_query) + "object_id(" +
                        literal(table_sql(table)) + ") order by i.index_id, k.key_ordinal")) {
    const std::string name = given_name(text_in(row, 0), facts);
    if (!name.contains("_martsync_")) {
      continue;
    }
    if (indexes.empty() || indexes.back().name != name) {
      indexes.push_back({.name = name, .is_key = name.contains("_martsync_key_")});
    }
    indexes.back().columns.push_back(text_in(row, 1));
    indexes.back().types.push_back(type_in(row, 2).text());
  }
  return indexes;
}

}  // namespace martsync::sqlserver
