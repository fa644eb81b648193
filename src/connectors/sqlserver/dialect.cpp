#include "connectors/sqlserver/dialect.h"

#include <fmt/format.h>

#include <algorithm>

#include "connectors/sqlserver/types.h"
#include "data/sql_text.h"
#include "data/zone.h"

namespace martsync::sqlserver {
namespace {

constexpr const char* stepping_stone = "_martsync_renamed";

constexpr const char* any_text = "nvarchar(max)";

std::string cast(const std::string& value, const std::string& type) {
  return "cast(" + value + " as " + type + ")";
}

/// sp_rename takes a name as text, and only in brackets does every server read it alike.
std::string name_as_text(const std::vector<std::string>& parts) {
  return literal(join(parts, ".", bracketed));
}

/// The most bytes that a value takes in an index; nothing where it cannot be in one.
std::optional<int> key_bytes(const NativeType& type) {
  constexpr int widest_fixed = 17;
  const Kind kind = type.carried().kind;
  if (type.name == "hierarchyid") {
    return 892;
  }
  if (kind != Kind::Text && kind != Kind::Blob) {
    return widest_fixed;
  }
  return type.length == 0 ? std::nullopt
                          : std::optional(type.length * (kind == Kind::Text ? 2 : 1));
}

/// `time`, a datetime2, moved by the offset of `zone`: to UTC if it `is_local`, else from UTC.
/// AT TIME ZONE knows only Windows' zones, so the offsets are spelled out.
std::string shifted(const std::string& time, const std::string& zone, bool is_local) {
  constexpr cctz::civil_second first(1970);
  constexpr cctz::civil_second last(2100);
  const cctz::time_zone rules = load_zone(zone);
  const int sign = is_local ? -1 : 1;
  auto at = cctz::convert(first, cctz::utc_time_zone());
  std::string cases;
  for (cctz::time_zone::civil_transition change;
       rules.next_transition(at, &change) && change.from < last;) {
    const int offset = rules.lookup(at).offset;
    at = rules.lookup(change.to).trans;
    const cctz::civil_second until = is_local ? change.to : change.from - offset;
    cases +=
        fmt::format(" when {} < {} then {}", time,
                    cctz::format("'%Y-%m-%dT%H:%M:%S'", cctz::convert(until, cctz::utc_time_zone()),
                                 cctz::utc_time_zone()),
                    sign * offset);
  }
  const std::string rest = std::to_string(sign * rules.lookup(at).offset);
  return cases.empty() && rest == "0"
             ? time
             : fmt::format("dateadd(second, {}, {})",
                           cases.empty() ? rest : "case" + cases + " else " + rest + " end", time);
}

/// Whether `wide` holds every value of `narrow`, by its size alone.
bool holds(const NativeType& wide, const NativeType& narrow) {
  if (wide.text() == any_text) {
    return narrow.carried().kind != Kind::Blob && !narrow.is_object();
  }
  return wide.name == narrow.name && wide.name != "decimal" && wide.scale >= narrow.scale &&
         (wide.length == 0 || (narrow.length > 0 && wide.length >= narrow.length)) &&
         (wide.length == narrow.length || wide.name.contains("var"));
}

}  // namespace

std::string SqlServerDialect::folded(const std::string& name) const {
  const std::string trimmed = name.substr(0, name.find_last_not_of(' ') + 1);
  return folds_case_ ? lower_case(trimmed) : trimmed;
}

std::string SqlServerDialect::type(const Column& column) const {
  NativeType stored = stored_type(column);
  if (is_babelfish_ && stored.name != "decimal") {
    stored.scale = std::min(stored.scale, 6);
  }
  return stored.text();
}

std::optional<Column> SqlServerDialect::widened(const Column& before, const Column& after) const {
  if (holds(stored_type(after), stored_type(before))) {
    return after;
  }
  if (holds(stored_type(before), stored_type(after))) {
    Column column = after;
    column.type = before.type;
    column.native = before.native;
    column.relayed = before.relayed;
    return column;
  }
  // Our own types have six digits of a second and no offset, and no text is a geography.
  const auto fits_ours = [](const Column& column) {
    const NativeType native = stored_type(column);
    return !native.is_object() && !(column.relayed && column.type.kind >= Kind::Time);
  };
  return fits_ours(before) && fits_ours(after) ? Dialect::widened(before, after) : std::nullopt;
}

Dialect::Expressions SqlServerDialect::compared(const std::string& value,
                                                const std::string& type) const {
  const NativeType native = NativeType::parse(type);
  const Kind kind = native.carried().kind;
  if (kind == Kind::Blob || (native.is_object() && native.name != "hierarchyid")) {
    // Zeros at the end of bytes count for nothing in a comparison.
    const std::string bytes =
        native.name.ends_with("binary") ? value : cast(value, "varbinary(max)");
    return {bytes, "datalength(" + bytes + ")"};
  }
  if (native.name == "datetimeoffset") {
    return {value, "datepart(tzoffset, " + value + ")"};
  }
  if (kind != Kind::Text || native.is_object()) {
    return {value};
  }
  // Nor do spaces at the end of text, under any collation.
  const std::string exact =
      fmt::format("({} + N'.') collate Latin1_General_BIN2", exact_text(value, type));
  if (native.length == 0) {
    return {exact};
  }
  return {value + " collate database_default", exact};  // The first can use an index.
}

std::string SqlServerDialect::hashed(const std::string& value, const std::string& type) const {
  const std::string text = exact_text(value, type);
  return fmt::format(
      "coalesce(cast(datalength({0}) as nvarchar(max)) + N':' + {0} collate database_default, "
      "N'-')",
      text);
}

std::string SqlServerDialect::exact_text(const std::string& value, const std::string& type) const {
  const NativeType native = NativeType::parse(type);
  const Kind kind = native.carried().kind;
  if (kind == Kind::Blob || native.is_object()) {
    return is_babelfish_
               ? cast(cast(cast(value, "pg_catalog.bytea"), "text"), any_text)
               : fmt::format("convert(nvarchar(max), {}, 1)", cast(value, "varbinary(max)"));
  }
  // A plain cast would round these three.
  if ((kind == Kind::Float32 || kind == Kind::Float64) && !is_babelfish_) {
    return fmt::format("convert(nvarchar(max), {}, 3)", cast(value, "float"));
  }
  if (native.name.ends_with("money")) {
    return cast(cast(value, "decimal(19,4)"), any_text);
  }
  if (native.name.ends_with("datetime")) {
    return fmt::format("convert(nvarchar(max), {}, 121)", value);
  }
  return type == any_text ? value : cast(value, any_text);
}

std::string SqlServerDialect::same_key(const std::string& a, const std::string& b,
                                       bool nullable) const {
  if (!nullable) {
    return a + " = " + b;
  }
  // SQL Server joins on this as on one equality. Babelfish needs one that is spelled out.
  const std::string same = fmt::format("({0} = {1} or ({0} is null and {1} is null))", a, b);
  return is_babelfish_ ? fmt::format("concat({}, '') = concat({}, '') and {}", a, b, same) : same;
}

std::string SqlServerDialect::same_row(const Expressions& a, const Expressions& b) const {
  std::vector<std::string> same;
  same.reserve(a.size());
  for (std::size_t index = 0; index < a.size(); ++index) {
    same.push_back(fmt::format("({0} = {1} or ({0} is null and {1} is null))", a[index], b[index]));
  }
  // Never unknown, so that it can be negated.
  return "case when " + join(same, " and ") + " then 1 else 0 end = 1";
}

std::string SqlServerDialect::row_hash(const Expressions& row) const {
  const std::string hash = "hashbytes('SHA2_256', " + join(row, " + ") + ")";
  return is_babelfish_ ? cast(exact_text(hash, "varbinary(max)"), "varchar(66)")
                       : "convert(varchar(64), " + hash + ", 2)";
}

std::string SqlServerDialect::literal(const std::string& text) const {
  return sqlserver::literal(text);
}

std::string SqlServerDialect::convert(const std::string& value, const Column& from,
                                      const Column& to) const {
  if (to.type.is(Kind::Blob) && !from.type.is(Kind::Blob)) {
    // Its UTF-16, where another engine has UTF-8: either way the source's bytes then replace it.
    return cast(exact_text(value, type(from)), type(to));
  }
  const bool to_text = to.type.is(Kind::Text) && !from.type.is(Kind::Text);
  const std::string converted = to_text ? exact_text(value, type(from)) : value;
  return to_text && type(to) == any_text ? converted : cast(converted, type(to));
}

std::string SqlServerDialect::try_cast(const std::string& value, const std::string& type) const {
  const std::string tried = "try_cast(" + value + " as " + type + ")";
  return is_babelfish_ ? cast(tried, type) : tried;  // There it ignores the type's size.
}

std::string SqlServerDialect::create_as(const TableName& name, const std::string& select,
                                        bool /*scratch*/) const {
  return fmt::format("select * into {} from ({}) result", table(name), select);
}

Dialect::Expressions SqlServerDialect::create_filled(const TableName& name,
                                                     const std::string& definition,
                                                     const std::string& select) const {
  return {fmt::format("create table {} ({})", table(name), definition),
          fmt::format("insert into {} with (tablock) {}", table(name), select)};
}

Dialect::Expressions SqlServerDialect::replace_view(const TableName& name,
                                                    const std::string& select) const {
  const std::string view = " view " + table(name);
  return is_babelfish_ ? Expressions{"drop" + view, "create" + view + " as " + select}
                       : Expressions{"alter" + view + " as " + select};
}

std::string SqlServerDialect::instant_of(const std::string& local, const std::string& zone) const {
  return cast(shifted(local, zone, true), type({"", {Kind::TimestampTz}}));
}

std::string SqlServerDialect::local_time(const std::string& instant,
                                         const std::string& zone) const {
  return shifted(cast("switchoffset(" + instant + ", '+00:00')", type({"", {Kind::Timestamp}})),
                 zone, false);
}

std::string SqlServerDialect::update(const TableName& name, const std::string& assignments,
                                     const std::string& from, const std::string& where) const {
  return fmt::format("update t set {} from {} t{}{}", assignments, table(name),
                     from.empty() ? "" : ", " + from, where_clause(where));
}

std::string SqlServerDialect::delete_from(const TableName& name, const std::string& from,
                                          const std::string& where) const {
  return "delete t from " + table(name) + " t" + (from.empty() ? "" : ", " + from) +
         where_clause(where);
}

std::string SqlServerDialect::first_rows(const std::string& select, int count) const {
  return fmt::format("select top {} {}", count, select.substr(sizeof "select"));
}

std::string SqlServerDialect::add_column(const TableName& name, const std::string& column,
                                         const std::string& type) const {
  return "alter table " + table(name) + " add " + quote_name(column) + " " + type;
}

std::string SqlServerDialect::rename_column(const TableName& name, const std::string& from,
                                            const std::string& to) const {
  if (is_babelfish_ && folded(from) == folded(to)) {  // It finds the new name taken.
    return rename_column(name, from, stepping_stone) + "; " +
           rename_column(name, stepping_stone, to);
  }
  return fmt::format("exec sp_rename {}, {}, 'COLUMN'",
                     name_as_text({name.schema, name.name, from}), literal(to));
}

std::string SqlServerDialect::rename_table(const TableName& name, const std::string& to) const {
  if (is_babelfish_ && folded(name.name) == folded(to)) {  // It finds the new name taken.
    return rename_table(name, stepping_stone) + "; " +
           rename_table({name.schema, stepping_stone}, to);
  }
  return fmt::format("exec sp_rename {}, {}, 'OBJECT'", name_as_text({name.schema, name.name}),
                     literal(to));
}

std::string SqlServerDialect::create_index(const TableName& name, const Index& index) const {
  // A clustered index is the table itself. Unlike a primary key, it needs no NOT NULL first.
  const int room = index.is_key ? 900 : 1700;
  std::vector<std::string> columns;
  bool unique = index.is_key;
  int bytes = 0;
  for (std::size_t place = 0; place < index.columns.size(); ++place) {
    const NativeType native = NativeType::parse(index.types[place]);
    bytes += key_bytes(native).value_or(room + 1);
    // To an index, `ab`, `AB` and `ab ` may be one key.
    unique = unique && bytes <= room && native.is_plain();
    if (bytes <= room) {
      columns.push_back(quote_name(index.columns[place]));
    }
  }
  if (columns.empty()) {
    return "";
  }
  // An index's name need only be unique in its table, and Babelfish shows only the start of a long
  // one.
  const std::string own_name = index.name.substr(index.name.rfind("_martsync_"));
  return fmt::format("create {}{}index {} on {} ({})", unique ? "unique " : "",
                     index.is_key ? "clustered " : "", quote_name(own_name), table(name),
                     join(columns));
}

std::string SqlServerDialect::drop_index(const TableName& name, const std::string& index) const {
  return "drop index " + quote_name(index) + " on " + table(name);
}

Dialect::Expressions SqlServerDialect::drop_key(const TableName& name, const std::string& index,
                                                const std::vector<std::string>& /*columns*/) const {
  return {drop_index(name, index)};
}

}  // namespace martsync::sqlserver
