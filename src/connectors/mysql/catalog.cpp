#include "connectors/mysql/catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "connectors/entry_feed.h"
#include "connectors/mysql/statement.h"
#include "data/digest.h"
#include "data/sql_text.h"
#include "data/tuning.h"

namespace martsync::mysql {
namespace {

using Relations = std::map<std::string, Relation>;

std::string text_of(const TextRow& row, std::size_t index) { return row.at(index).value_or(""); }

std::int64_t number_of(const TextRow& row, std::size_t index) {
  return std::stoll(row.at(index).value_or("0"));
}

/// Calls `visit` for each row whose first value names one of `relations`.
template <typename Visit>
void for_each_row(Connection& connection, Relations& relations, const std::string& sql,
                  const Visit& visit) {
  for (const TextRow& row : connection.fetch(sql)) {
    if (const auto found = relations.find(text_of(row, 0)); found != relations.end()) {
      visit(found->second, row);
    }
  }
}

void add_field(Relation& relation, const Declared& declared, const Settings& settings) {
  const bool computed = relation.table.form != SourceTable::Form::Table;
  const Field& field = relation.fields.emplace_back(field_of(declared, settings, computed));
  relation.table.columns.push_back(field.column);
  relation.table.fingerprint = digest(relation.table.fingerprint + declared.spelled + field.value);
  if (declared.type == "decimal" && field.column.type.is(Kind::Text)) {
    relation.table.notes.push_back(
        fmt::format("column {} has more than {} digits, so it is copied as text", declared.name,
                    Type::widest_decimal));
  }
}

Relations read_tables(Connection& connection, const Settings& settings) {
  Relations relations;
  for (const TextRow& row : connection.fetch(
           "select table_name, table_type, engine, table_rows, data_length from "
           "information_schema.tables where table_schema = database() and table_type in "
           "('BASE TABLE', 'SYSTEM VERSIONED', 'VIEW')")) {
    if (text_of(row, 0).starts_with(EntryFeed::prefix)) {
      continue;
    }
    Relation relation{{{settings.database, text_of(row, 0)}}, quote(text_of(row, 0))};
    relation.versioned = row[2] == "InnoDB";
    relation.table.estimated_rows = number_of(row, 3);
    relation.table.estimated_bytes = number_of(row, 4);
    if (row[1] == "VIEW") {
      relation.table.form = SourceTable::Form::View;
    } else if (!relation.versioned) {
      relation.table.notes.push_back("its engine, " + text_of(row, 2) +
                                     ", is outside InnoDB's snapshot, so it may be copied as of a "
                                     "later instant than the other tables");
    }
    relations.emplace(text_of(row, 0), std::move(relation));
  }
  return relations;
}

void read_columns(Connection& connection, const Settings& settings, Relations& relations) {
  for_each_row(
      connection, relations,
      "select table_name, column_name, data_type, column_type, character_set_name, "
      "numeric_precision, coalesce(numeric_scale, datetime_precision), is_nullable from "
      "information_schema.columns where table_schema = database() order by ordinal_position",
      [&](Relation& relation, const TextRow& row) {
        const std::string spelled = text_of(row, 3);
        const bool is_number = row[5].has_value();
        add_field(relation,
                  {.name = text_of(row, 1),
                   .type = text_of(row, 2),
                   .spelled = spelled,
                   .charset = text_of(row, 4),
                   .precision =
                       spelled.starts_with("tinyint(1)") ? 1 : static_cast<int>(number_of(row, 5)),
                   .scale = static_cast<int>(number_of(row, 6)),
                   .is_unsigned = is_number && spelled.contains(" unsigned"),
                   .zerofill = is_number && spelled.contains(" zerofill"),
                   .nullable = row[7] == "YES" || relation.table.form != SourceTable::Form::Table},
                  settings);
      });
}

struct Index {
  SourceIndex shape;
  bool plain = true;     ///< It is on columns that we can see, and on no expression.
  bool not_null = true;  ///< So are they all.
  bool ordered = true;   ///< It can give rows in the order of its first column.
};

void choose_key(Relation& relation, const std::map<std::string, Index>& indexes) {
  SourceTable& table = relation.table;
  const Index* key = nullptr;
  for (const auto& [name, index] : indexes) {
    if (index.plain && index.shape.unique && index.not_null &&
        (key == nullptr || name == "PRIMARY")) {
      key = &index;
    }
    if (index.plain && name != "PRIMARY") {
      table.indexes.push_back(index.shape);
    }
  }
  if (key != nullptr) {
    table.key = key->shape.columns;
    relation.splits = relation.versioned && key->ordered && table.estimated_bytes > part_bytes() &&
                      relation.field(*find_column(table.columns, table.key.front())).sorts;
  }
}

void read_indexes(Connection& connection, Relations& relations) {
  std::map<const Relation*, std::map<std::string, Index>> indexes;
  for_each_row(connection, relations,
               "select table_name, index_name, column_name, non_unique, sub_part, index_type from "
               "information_schema.statistics where table_schema = database() and index_type in "
               "('BTREE', 'HASH') order by seq_in_index",
               [&](const Relation& relation, const TextRow& row) {
                 Index& index = indexes[&relation][text_of(row, 1)];
                 const Column* column = find_column(relation.table.columns, text_of(row, 2));
                 if (index.shape.columns.empty()) {
                   index.ordered = !row[4] && row[5] == "BTREE";
                 }
                 index.shape.columns.push_back(text_of(row, 2));
                 index.shape.unique = row[3] == "0";  // Where a prefix is unique, so is the whole.
                 index.plain &= column != nullptr;
                 index.not_null &= column != nullptr && !column->nullable;
               });
  for (auto& [name, relation] : relations) {
    // InnoDB counts rows as they come, and bytes only now and then.
    constexpr std::int64_t least_cell_bytes = 8;
    SourceTable& table = relation.table;
    table.estimated_bytes = std::max(
        table.estimated_bytes, table.estimated_rows * least_cell_bytes * std::ssize(table.columns));
    choose_key(relation, indexes[&relation]);
  }
}

void read_references(Connection& connection, Relations& relations) {
  for_each_row(connection, relations,
               "select table_name, ordinal_position, column_name, referenced_table_schema, "
               "referenced_table_name, referenced_column_name from "
               "information_schema.key_column_usage where table_schema = database() and "
               "referenced_table_name is not null order by cast(table_name as binary), "
               "constraint_name, ordinal_position",
               [](Relation& relation, const TextRow& row) {
                 std::vector<SourceReference>& references = relation.table.references;
                 if (row[1] == "1" || references.empty()) {
                   references.push_back({{}, {text_of(row, 3), text_of(row, 4)}, {}});
                 }
                 references.back().columns.push_back(text_of(row, 2));
                 references.back().parent_columns.push_back(text_of(row, 5));
               });
}

}  // namespace

Field Relation::field(const Column& column) const {
  const auto found = std::ranges::find(
      fields, column.name, [](const Field& own) -> const std::string& { return own.column.name; });
  if (found == fields.end()) {
    throw Error("there is no column " + column.name);
  }
  return found->read_as(column);
}

std::vector<Field> Relation::fields_for(const Columns& columns) const {
  std::vector<Field> picked;
  picked.reserve(columns.size());
  for (const Column& column : columns) {
    picked.push_back(field(column));
  }
  return picked;
}

std::vector<Relation> list_relations(Connection& connection, const Settings& settings) {
  Relations relations = read_tables(connection, settings);
  read_columns(connection, settings, relations);
  read_indexes(connection, relations);
  read_references(connection, relations);
  std::vector<Relation> list;
  list.reserve(relations.size());
  for (auto& [name, relation] : relations) {
    list.push_back(std::move(relation));
  }
  return list;
}

Relation describe_query(Connection& connection, const Settings& settings, const TableName& name,
                        const std::string& sql) {
  Relation relation{{name, SourceTable::Form::Query, sql}, enclose(sql) + " " + quote(name.name)};
  try {
    for (const Declared& declared :
         Statement(connection, "select * from " + relation.from).describe()) {
      add_field(relation, declared, settings);
    }
  } catch (const Error& error) {
    if (error.spreads || error.cause == Error::Cause::Cancelled) {
      throw;
    }
    relation.table.fault = error;
  }
  return relation;
}

void open_relation(Connection& connection, const Settings& settings, Relation& relation) {
  std::vector<Declared> columns;
  try {
    Statement statement(connection, "select * from " + relation.from + " limit 0");
    statement.execute();
    columns = statement.describe();
  } catch (const Error& error) {
    if (error.code != "1142" && error.code != "1143") {
      throw;
    }
    connection.execute("select 1 from " + relation.from + " limit 0");
    // The catalog shows an index without the columns that are hidden, as if the rest were unique.
    relation.table.key.clear();
    relation.table.indexes.clear();
    relation.splits = false;
    relation.table.notes.emplace_back("the user may read only some of its columns");
  }
  if (relation.fields.empty()) {  // A view that calls a function which the user may not call.
    for (const Declared& declared : columns) {
      add_field(relation, declared, settings);
    }
  }
  // MariaDB's catalog has JSON as the long text that it is stored as.
  for (std::size_t index = 0; index < relation.fields.size(); ++index) {
    Column& column = relation.fields[index].column;
    const auto found = std::ranges::find(columns, column.name, &Declared::name);
    if (found != columns.end() && found->type == "json") {
      relation.table.columns[index].type = column.type = {Kind::Json};
    }
  }
}

void replace_zero_dates(Connection& connection, Relation& relation) {
  SourceTable& table = relation.table;
  std::vector<std::string> names;
  for (std::size_t index = 0; index < relation.fields.size(); ++index) {
    Field& field = relation.fields[index];
    if (field.column.type.is_temporal() && !std::ranges::contains(table.key, field.column.name)) {
      names.push_back(field.column.name);
      field.value = fmt::format("if({}, null, {})", is_zero_date(field.value), field.value);
      table.columns[index].nullable = field.column.nullable = true;
    }
  }
  if (names.empty()) {
    return;
  }
  const std::string sums =
      join(names, ", ", [](const std::string& name) { return "sum" + is_zero_date(quote(name)); });
  const TextRow counts = connection.fetch("select " + sums + " from " + relation.from).at(0);
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (const std::int64_t count = number_of(counts, index); count > 0) {
      table.notes.push_back(fmt::format("column {} has zero dates, which are copied as NULL: {}",
                                        names[index], with_commas(count)));
    }
  }
}

}  // namespace martsync::mysql
