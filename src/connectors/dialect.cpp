#include "connectors/dialect.h"

#include "data/sql_text.h"

namespace martsync {

std::string Dialect::table(const TableName& name) const {
  return (name.database.empty() ? "" : quote_name(name.database) + ".") + quote_name(name.schema) +
         "." + quote_name(name.name);
}

std::optional<Column> Dialect::widened(const Column& before, const Column& after) const {
  const std::optional<Type> common = common_type(before.type, after.type);
  if (!common) {
    return std::nullopt;
  }
  Column column = after.decoded();
  column.type = *common;
  column.native.clear();
  return column;
}

std::string Dialect::literal(const std::string& text) const { return quote_text(text); }

std::string Dialect::instant_of(const std::string& local, const std::string& zone) const {
  return zone == "UTC" ? "cast(" + local + " as " + type({"", {Kind::TimestampTz}}) + ")"
                       : "timezone(" + literal(zone) + ", " + local + ")";
}

std::string Dialect::local_time(const std::string& instant, const std::string& zone) const {
  return zone == "UTC" ? "cast(" + instant + " as " + type({"", {Kind::Timestamp}}) + ")"
                       : "timezone(" + literal(zone) + ", " + instant + ")";
}

std::string Dialect::create_as(const TableName& name, const std::string& select,
                               bool scratch) const {
  return (scratch ? create_scratch() : "create table") + " " + table(name) + " as " + select;
}

std::string Dialect::update(const TableName& name, const std::string& assignments,
                            const std::string& from, const std::string& where) const {
  return "update " + table(name) + " as t set " + assignments +
         (from.empty() ? "" : " from " + from) + where_clause(where);
}

std::string Dialect::delete_from(const TableName& name, const std::string& from,
                                 const std::string& where) const {
  return "delete from " + table(name) + " as t" + (from.empty() ? "" : " using " + from) +
         where_clause(where);
}

std::string Dialect::first_rows(const std::string& select, int count) const {
  return select + " limit " + std::to_string(count);
}

std::string Dialect::add_column(const TableName& name, const std::string& column,
                                const std::string& type) const {
  return "alter table " + table(name) + " add column " + quote_name(column) + " " + type;
}

std::string Dialect::rename_column(const TableName& name, const std::string& from,
                                   const std::string& to) const {
  return "alter table " + table(name) + " rename column " + quote_name(from) + " to " +
         quote_name(to);
}

std::string Dialect::rename_table(const TableName& name, const std::string& to) const {
  return "alter table " + table(name) + " rename to " + quote_name(to);
}

std::string Dialect::create_index(const TableName& name, const Index& index) const {
  const std::string columns = " (" + join(index.columns, ", ", quote_name) + ")";
  return index.is_key ? "alter table " + table(name) + " add constraint " + quote_name(index.name) +
                            " primary key" + columns
                      : "create index " + quote_name(index.name) + " on " + table(name) + columns;
}

std::string Dialect::drop_index(const TableName& name, const std::string& index) const {
  return "drop index " + table({name.schema, index});
}

Dialect::Expressions Dialect::drop_key(const TableName& name, const std::string& index,
                                       const std::vector<std::string>& columns) const {
  const std::string alter = "alter table " + table(name);
  Expressions statements{alter + " drop constraint " + quote_name(index)};
  for (const std::string& column : columns) {
    statements.push_back(alter + " alter column " + quote_name(column) + " drop not null");
  }
  return statements;
}

}  // namespace martsync
