#include "connectors/odbc/catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "connectors/odbc/statement.h"
#include "connectors/odbc/unicode.h"
#include "data/sql_text.h"

namespace martsync::odbc {
namespace {

std::string text(const TextRow& row, std::size_t index) { return row.at(index).value_or(""); }

/// An argument of a catalog function, in either width. An empty one is passed as none.
class Argument {
 public:
  explicit Argument(const std::string& text) : narrow_(text), wide_(to_utf16(text)) {}

  SQLCHAR* narrow() {
    return narrow_.empty() ? nullptr : reinterpret_cast<SQLCHAR*>(narrow_.data());
  }
  SQLWCHAR* wide() { return wide_.empty() ? nullptr : reinterpret_cast<SQLWCHAR*>(wide_.data()); }
  [[nodiscard]] SQLSMALLINT length() const { return narrow_.empty() ? 0 : SQL_NTS; }

 private:
  std::string narrow_;
  std::u16string wide_;
};

/// The result of a catalog function whose arguments are a database, a schema, a table and `after`.
template <typename Wide, typename Narrow, typename... After>
TextTable ask(Connection& connection, const TableName& table, Wide wide, Narrow narrow,
              After... after) {
  Statement statement(connection);
  Argument schema(table.schema);
  Argument name(table.name);
  statement.check(connection.wide()
                      ? wide(statement.handle(), nullptr, 0, schema.wide(), schema.length(),
                             name.wide(), name.length(), after...)
                      : narrow(statement.handle(), nullptr, 0, schema.narrow(), schema.length(),
                               name.narrow(), name.length(), after...));
  return statement.all_rows();
}

/// SQLForeignKeys, with the table in the place where the other functions have it.
template <auto ForeignKeys>
constexpr auto keys_from = [](SQLHSTMT statement, auto... table) {
  return ForeignKeys(statement, nullptr, 0, nullptr, 0, nullptr, 0, table...);
};

Type decimal_or_text(std::size_t precision, int scale) {
  const int digits = static_cast<int>(std::min<std::size_t>(precision, Type::widest_decimal + 1));
  const bool fits = digits >= 1 && digits <= Type::widest_decimal && scale >= 0 && scale <= digits;
  return fits ? Type{Kind::Decimal, digits, scale} : Type{Kind::Text};
}

Type type_of(const Described& column) {
  const auto named = [&](const char* part) { return column.type_name.contains(part); };
  const bool zoned = named("tz") || (named("zone") && !named("without"));
  switch (column.sql_type) {
    case SQL_BIT:
      return {Kind::Boolean};
    case SQL_TINYINT:
      return {Kind::Int16};
    case SQL_SMALLINT:
      return {column.is_unsigned ? Kind::Int32 : Kind::Int16};
    case SQL_INTEGER:
      return {column.is_unsigned ? Kind::Int64 : Kind::Int32};
    case SQL_BIGINT:
      return column.is_unsigned ? Type{Kind::Decimal, 20, 0} : Type{Kind::Int64};
    case SQL_REAL:
      return {Kind::Float32};
    case SQL_FLOAT:
    case SQL_DOUBLE:
      // Drivers call exact numbers of no fixed size floats, but a double would round them.
      return {named("number") || named("money") || named("decfloat") ? Kind::Text : Kind::Float64};
    case SQL_NUMERIC:
    case SQL_DECIMAL:
      return decimal_or_text(column.size, column.scale);
    case SQL_TYPE_DATE:
      return {Kind::Date};
    case SQL_TYPE_TIME:
      return {zoned ? Kind::Text : Kind::Time};
    case SQL_TYPE_TIMESTAMP:
      return {zoned ? Kind::TimestampTz : Kind::Timestamp};
    case SQL_GUID:
      return {Kind::Uuid};
    case SQL_BINARY:
    case SQL_VARBINARY:
    case SQL_LONGVARBINARY:
      return {Kind::Blob};
    default:
      return {Kind::Text};
  }
}

/// The type that a declaration suggests, where that is all that it does.
Type suggested_type(const Described& column, const std::string& declared) {
  std::size_t precision = 0;
  int scale = 0;
  const bool exact = declared.starts_with("dec") || declared.starts_with("num");
  if (const std::size_t open = declared.find('('); exact && open != std::string::npos) {
    char* end = nullptr;
    precision = std::strtoul(declared.c_str() + open + 1, &end, 10);
    scale = *end == ',' ? static_cast<int>(std::strtol(end + 1, nullptr, 10)) : 0;
  }
  const Type type = exact ? decimal_or_text(precision, scale) : type_of(column);
  if (type.kind == Kind::Int16 || type.kind == Kind::Int32) {
    return {Kind::Int64};
  }
  return type.kind == Kind::Float32 ? Type{Kind::Float64} : type;
}

}  // namespace

Catalog::Catalog(Connection& connection, const Driver& driver)
    : connection_(connection),
      driver_(driver),
      quote_mark_(connection.info_text(SQL_IDENTIFIER_QUOTE_CHAR)),
      has_schemas_((connection.info_bits(SQL_SCHEMA_USAGE) & SQL_SU_DML_STATEMENTS) != 0),
      default_schema_(driver.default_schema.empty()
                          ? connection.info_text(SQL_USER_NAME)
                          : connection.fetch_value(std::string(driver.default_schema))) {
  if (!driver.partial_indexes.empty()) {
    for (const TextRow& row : connection.fetch(std::string(driver.partial_indexes))) {
      partial_indexes_.push_back(text(row, 0));
    }
  }
}

std::string Catalog::quote(const std::string& name) const {
  if (quote_mark_.empty() || quote_mark_ == " ") {
    return name;
  }
  std::string quoted = quote_mark_;
  for (const char c : name) {
    quoted.append(c == quote_mark_[0] ? 2 : 1, c);
  }
  return quoted + quote_mark_;
}

std::vector<SourceTable> Catalog::list() {
  const std::string system = fmt::format(" {} ", driver_.system_schemas);
  const std::string database = connection_.info_text(SQL_DATABASE_NAME);
  std::vector<SourceTable> tables;
  for (const TextRow& row : ask(connection_, {}, SQLTablesW, SQLTables, nullptr, 0)) {
    const std::string schema = text(row, 1);
    const std::string form = text(row, 3);
    const bool is_view = form == "VIEW" || form == "MATVIEW" || form == "MATERIALIZED VIEW" ||
                         form == "FOREIGN TABLE";
    const bool is_ours = text(row, 0).empty() || database.empty() || text(row, 0) == database;
    const bool is_system = schema.empty() ? text(row, 2).starts_with("sqlite_")
                                          : system.contains(" " + lower_case(schema) + " ");
    if ((is_view || form == "TABLE" || form == "BASE TABLE") && is_ours && !is_system) {
      tables.push_back({{schema.empty() ? default_schema_ : schema, text(row, 2)},
                        is_view ? SourceTable::Form::View : SourceTable::Form::Table});
    }
  }
  return tables;
}

Relation Catalog::describe(const SourceTable& table) {
  Relation relation{{table.name, table.form, table.sql}};
  if (table.form == SourceTable::Form::Query) {
    relation.from = enclose(table.sql) + " " + quote(table.name.name);
  } else {
    relation.from = (has_schemas_ ? quote(table.name.schema) + "." : "") + quote(table.name.name);
  }
  try {
    add_columns(relation);
    if (table.form == SourceTable::Form::Table) {
      add_keys(relation.table);
    }
  } catch (const Error& error) {
    if (!connection_.usable() || error.cause == Error::Cause::Cancelled) {
      throw;
    }
    relation.table.fault = error;
  }
  if (!driver_.has_snapshots) {
    relation.table.notes.emplace_back(
        "read by one statement, as committed; martsync knows of no snapshots in this engine");
  }
  return relation;
}

void Catalog::add_columns(Relation& relation) {
  SourceTable& table = relation.table;
  std::vector<Described> described;
  {
    Statement statement(connection_);
    statement.execute("select * from " + relation.from + " where 1 = 0");
    described = statement.columns();
    statement.finish();
  }
  // A result does not say all that a table's definition does. These arguments are patterns.
  std::map<std::string, TextRow> declared;
  std::vector<std::string> names;
  if (table.form != SourceTable::Form::Query) {
    for (TextRow& row : ask(connection_, {has_schemas_ ? table.name.schema : "", table.name.name},
                            SQLColumnsW, SQLColumns, nullptr, 0)) {
      if (row[2] == table.name.name && (!has_schemas_ || row[1] == table.name.schema)) {
        names.push_back(text(row, 3));
        declared[names.back()] = std::move(row);
      }
    }
  }
  // Some drivers take what comes before a dot in a result's column for the name of its table.
  for (std::size_t index = 0; names.size() == described.size() && index < names.size(); ++index) {
    if (names[index].ends_with("." + described[index].name)) {
      described[index].name = names[index];
    }
  }
  for (const Described& found : described) {
    const auto declaration = declared.find(found.name);
    const bool is_declared = declaration != declared.end();
    const std::string type_name =
        is_declared ? lower_case(text(declaration->second, 5)) : found.type_name;
    Column& column = table.columns.emplace_back(Column{found.name, type_of(found)});
    column.nullable = !is_declared || declaration->second[10] != std::to_string(SQL_NO_NULLS);
    const bool is_long = found.sql_type == SQL_LONGVARCHAR || found.sql_type == SQL_WLONGVARCHAR ||
                         found.sql_type == SQL_LONGVARBINARY;
    const bool is_sized = column.type.is(Kind::Blob) || found.type_name.contains("char");
    Field field{quote(table.name.name) + "." + quote(found.name), wire_for(column.type),
                is_sized && !is_long ? found.size : 0};
    relation.names[found.name] = field.expression;
    const auto read_through = [&](std::string_view expression) {
      field = {fmt::format(fmt::runtime(expression), field.expression), Wire::Text};
    };
    if (!driver_.cell_as_text.empty()) {
      column.type = suggested_type(found, type_name);
      // An expression has no declaration, so its first value stands in for one.
      if (table.form != SourceTable::Form::Table && (type_name.empty() || type_name == "varchar")) {
        const std::string first = connection_.fetch_value(
            fmt::format(fmt::runtime(driver_.first_cell_type), field.expression, relation.from));
        column.type = {first == "integer" ? Kind::Int64
                       : first == "real"  ? Kind::Float64
                       : first == "blob"  ? Kind::Blob
                                          : Kind::Text};
        field.wire = wire_for(column.type);
      }
      field.longest = 0;
      if (!column.type.is(Kind::Blob)) {
        read_through(driver_.cell_as_text);
      }
    } else if (!driver_.time_as_text.empty() &&
               (found.type_name.starts_with("time") || found.type_name == "date")) {
      read_through(driver_.time_as_text);
      field.wire = Wire::Ascii;
    }
    relation.fields[found.name] = field;
    table.fingerprint += fmt::format("{} {} {};", found.name, type_name, column.type.text());
  }
}

void Catalog::add_keys(SourceTable& table) {
  const auto is_column = [&](const std::string& column) {
    return find_column(table.columns, column) != nullptr;
  };
  const auto optional = [&](const TableName& of, auto... arguments) {
    try {
      return ask(connection_, {has_schemas_ ? of.schema : "", of.name}, arguments...);
    } catch (const Error& error) {
      if (error.code != "IM001" && error.code != "HYC00") {  // The driver has no such function.
        throw;
      }
      return TextTable{};
    }
  };
  const auto primary_key = [&](const TableName& of) {
    std::map<int, std::string> by_place;
    if (driver_.primary_key.empty()) {
      for (const TextRow& row : optional(of, SQLPrimaryKeysW, SQLPrimaryKeys)) {
        by_place[std::stoi(text(row, 4))] = text(row, 3);
      }
    } else {
      for (const TextRow& row :
           connection_.fetch(fmt::format(fmt::runtime(driver_.primary_key), quote_text(of.name)))) {
        by_place.emplace(by_place.size(), text(row, 0));
      }
    }
    std::vector<std::string> key;
    key.reserve(by_place.size());
    for (const auto& [place, column] : by_place) {
      key.push_back(column);
    }
    return key;
  };
  table.key = primary_key(table.name);

  std::map<std::string, SourceIndex> indexes;
  for (const TextRow& row :
       optional(table.name, SQLStatisticsW, SQLStatistics, SQL_INDEX_ALL, SQL_QUICK)) {
    if (row[6] == std::to_string(SQL_TABLE_STAT)) {
      table.estimated_rows = std::max(0LL, std::strtoll(text(row, 10).c_str(), nullptr, 10));
    } else if (text(row, 12).empty() && !std::ranges::contains(partial_indexes_, text(row, 5))) {
      indexes[text(row, 5)].columns.push_back(text(row, 8));
      indexes[text(row, 5)].unique = row[3] == "0";
    }
  }
  for (const auto& [index_name, index] : indexes) {
    if (!std::ranges::all_of(index.columns, is_column)) {
      continue;
    }
    if (table.key.empty() && index.unique &&
        std::ranges::none_of(pick_columns(table.columns, index.columns), &Column::nullable)) {
      table.key = index.columns;
    }
    table.indexes.push_back(index);
  }

  // Rows come by parent and then by place in the key, so two keys to one parent are interleaved.
  std::map<std::pair<TableName, std::string>, std::vector<SourceReference>> references;
  for (const TextRow& row :
       optional(table.name, keys_from<SQLForeignKeysW>, keys_from<SQLForeignKeys>)) {
    const TableName parent{text(row, 1).empty() ? default_schema_ : text(row, 1), text(row, 2)};
    std::vector<SourceReference>& alike = references[{parent, text(row, 11)}];
    if (alike.empty() || row[8] == "1") {
      alike.push_back({{}, parent, {}});
    }
    alike.back().columns.push_back(text(row, 7));
    std::string parent_column = text(row, 3);
    if (parent_column.empty()) {  // The definition names only the parent.
      const std::vector<std::string> key = primary_key(parent);
      const std::size_t place = alike.back().parent_columns.size();
      parent_column = place < key.size() ? key[place] : "";
    }
    alike.back().parent_columns.push_back(parent_column);
  }
  for (const auto& [key, alike] : references) {
    table.references.insert(table.references.end(), alike.begin(), alike.end());
  }
}

}  // namespace martsync::odbc
