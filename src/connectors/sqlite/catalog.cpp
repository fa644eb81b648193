#include "connectors/sqlite/catalog.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>
#include <sstream>

#include "data/sql_text.h"

namespace martsync::sqlite {
namespace {

std::string text(const TextRow& row, std::size_t index) { return row.at(index).value_or(""); }

Type decimal_type(const std::string& declared) {
  std::istringstream size(declared.substr(std::min(declared.find('('), declared.size())));
  int precision = 0;
  int scale = 0;
  char mark = 0;
  size >> mark >> precision >> mark >> scale;
  const bool sized =
      precision >= 1 && precision <= Type::widest_decimal && scale >= 0 && scale <= precision;
  return sized ? Type{Kind::Decimal, precision, scale} : Type{Kind::Int64};
}

/// The narrowest type that the declaration suggests. It binds no cell: reading widens it as needed.
/// The first four rules are those of SQLite's own column affinity, in its order.
Type suggested_type(const char* declaration) {
  const std::string declared = lower_case(declaration == nullptr ? "" : declaration);
  const auto has = [&](const char* part) { return declared.contains(part); };
  if (has("int") || declared.empty() || declared == "any") {
    return {Kind::Int64};
  }
  if (has("char") || has("clob") || has("text")) {
    return {Kind::Text};
  }
  if (has("blob")) {
    return {Kind::Blob};
  }
  if (has("real") || has("floa") || has("doub")) {
    return {Kind::Float64};
  }
  if (has("dec") || has("num") || has("money")) {
    return decimal_type(declared);
  }
  if (has("bool")) {
    return {Kind::Boolean};
  }
  if (has("datetime") || has("timestamp")) {
    return {Kind::Timestamp};
  }
  return {has("date") ? Kind::Date : Kind::Text};
}

void add_key_and_indexes(Database& database, Relation& relation) {
  SourceTable& table = relation.table;
  const std::string name = quote_text(table.name.name);
  std::vector<std::string> primary;
  for (const TextRow& row : database.fetch(fmt::format(
           R"(select name, "notnull", pk from pragma_table_xinfo({}) order by pk)", name))) {
    if (const auto column = std::ranges::find(table.columns, text(row, 0), &Column::name);
        column != table.columns.end()) {
      column->nullable = row[1] == "0";
    }
    if (row[2] != "0") {
      primary.push_back(text(row, 0));
    }
  }
  // SQLite lets most primary keys hold NULL, and any number of times.
  const std::string has_null = join(
      primary, " or ", [](const std::string& column) { return quote_name(column) + " is null"; });
  if (!primary.empty() &&
      database.fetch(fmt::format("select 1 from {} where {} limit 1", relation.from, has_null))
          .empty()) {
    table.key = primary;
  }
  for (const TextRow& listed : database.fetch(fmt::format(
           R"(select name, "unique" from pragma_index_list({}) where not partial order by name)",
           name))) {
    SourceIndex index{{}, listed[1] == "1"};
    for (const TextRow& row :
         database.fetch(fmt::format("select name from pragma_index_info({}) order by seqno",
                                    quote_text(text(listed, 0))))) {
      index.columns.push_back(text(row, 0));
    }
    if (std::ranges::contains(index.columns, "")) {
      continue;  // It is on an expression.
    }
    if (table.key.empty() && index.unique &&
        std::ranges::none_of(pick_columns(table.columns, index.columns), &Column::nullable)) {
      table.key = index.columns;
    }
    table.indexes.push_back(std::move(index));
  }
  for (Column& column : table.columns) {
    if (std::ranges::contains(table.key, column.name)) {
      column.nullable = false;
      // Two spellings of one time would be two keys here and one in the warehouse.
      column.type = column.type.is(Kind::Timestamp) ? Type{Kind::Text} : column.type;
    }
  }
}

void add_references(Database& database, SourceTable& table) {
  // The names in a foreign key are as typed, in any letter case; its columns may be left out.
  for (const TextRow& row : database.fetch(fmt::format(
           R"(select k.seq, k."from", p.name, c.name from pragma_foreign_key_list({}) k
join sqlite_schema p on p.name = k."table" collate nocase
join pragma_table_info(p.name) c on c.name = k."to" collate nocase or (k."to" is null and c.pk = k.seq + 1)
order by k.id, k.seq)",
           quote_text(table.name.name)))) {
    if (row[0] == "0" || table.references.empty()) {
      table.references.push_back({{}, {table.name.schema, text(row, 2)}, {}});
    }
    table.references.back().columns.push_back(text(row, 1));
    table.references.back().parent_columns.push_back(text(row, 3));
  }
}

void add_rowids(Database& database, Relation& relation) {
  SourceTable& table = relation.table;
  for (const char* name : {"_rowid_", "rowid", "oid"}) {
    if (std::ranges::none_of(table.columns,
                             [&](const Column& c) { return lower_case(c.name) == name; })) {
      relation.rowid = name;
    }
  }
  if (relation.rowid.empty()) {
    return;
  }
  const TextRow bounds =
      database.fetch(fmt::format("select (select min({0}) from {1}), (select max({0}) from {1})",
                                 relation.rowid, relation.from))[0];
  relation.first_rowid = std::stoll(bounds[0].value_or("0"));
  relation.last_rowid = std::stoll(bounds[1].value_or("0"));
}

void describe_table(Database& database, Relation& relation) {
  SourceTable& table = relation.table;
  const TextRow kind =
      database.fetch("select type, wr from pragma_table_list(" + quote_text(table.name.name) + ")")
          .at(0);
  add_key_and_indexes(database, relation);
  add_references(database, table);
  if (kind[0] == "table" && kind[1] == "0") {
    add_rowids(database, relation);
  }
}

}  // namespace

std::vector<TableName> list_tables(Database& database) {
  std::vector<TableName> names;
  for (const TextRow& row : database.fetch(
           R"(select name from pragma_table_list where schema = 'main' and type <> 'shadow'
              and name not like 'sqlite\_%' escape '\' and name not glob '_martsync_changes_*'
              order by name)")) {
    names.push_back({"main", text(row, 0)});
  }
  return names;
}

Relation describe(Database& database, const TableName& name, const std::string& sql) {
  Relation relation{{name, sql.empty() ? SourceTable::Form::Table : SourceTable::Form::Query, sql}};
  relation.from =
      sql.empty() ? quote_name(name.name) : enclose(sql) + " as " + quote_name(name.name);
  SourceTable& table = relation.table;
  try {
    if (sql.empty() && !database
                            .fetch("select 1 from sqlite_schema where type = 'view' and name = " +
                                   quote_text(name.name))
                            .empty()) {
      table.form = SourceTable::Form::View;
    }
    const Statement select = database.prepare("select * from " + relation.from);
    for (int index = 0; index < sqlite3_column_count(select.get()); ++index) {
      table.columns.push_back({sqlite3_column_name(select.get(), index),
                               suggested_type(sqlite3_column_decltype(select.get(), index))});
    }
    if (table.form == SourceTable::Form::Table) {
      describe_table(database, relation);
    }
  } catch (const Error& error) {
    table.fault = error;
  }
  return relation;
}

}  // namespace martsync::sqlite
