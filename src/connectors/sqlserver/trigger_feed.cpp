#include "connectors/sqlserver/trigger_feed.h"

#include <fmt/format.h>

#include "connectors/entry_feed.h"
#include "connectors/feed_faults.h"
#include "connectors/sqlserver/feed_parts.h"
#include "data/digest.h"
#include "data/sql_text.h"

namespace martsync::sqlserver {
namespace {

constexpr const char* parts_query = R"(
select kind, schema_name(schema_id), name, fires_on, made from (
  select 1 as place, 'trigger' as kind, o.schema_id, t.name,
    case when t.is_disabled = 0 then t.parent_id end as fires_on, {0} as made
  from sys.triggers t join sys.tables o on o.object_id = t.parent_id
  union all select 2, 'table', schema_id, name, null, null from sys.tables
  union all select 3, 'sequence', schema_id, name, null, null from sys.objects where type = 'SO'
) parts where left(name, {1}) = '{2}' order by place)";

constexpr const char* trigger_made =
    "concat(t.object_id, convert(varchar(23), t.modify_date, 126))";
constexpr const char* babelfish_trigger_made =
    "(select min(cast(cast(g.xmin as text) as varchar(20))) from pg_catalog.pg_trigger g where "
    "cast(g.tgrelid as int) = t.parent_id and cast(g.tgname as text) = cast(t.name as text))";

constexpr const char* key_query = R"(
select {column_name}, c.collation_name, {type}
from sys.columns c join sys.types t on t.user_type_id = c.user_type_id where c.object_id = )";

constexpr const char* size_query = R"(
select sum(a.used_pages) * 8192 from sys.tables t join sys.partitions p on p.object_id = t.object_id
join sys.allocation_units a on a.container_id = p.hobt_id where left(t.name, {}) = '{}')";
constexpr const char* babelfish_size_query =
    "select sum(pg_catalog.pg_table_size(oid)) from sys.tables join pg_catalog.pg_class on "
    "cast(oid "
    "as int) = object_id where left(name, {}) = '{}'";

/// So that writes still go through once the key has been given a wider type.
std::string roomy(NativeType type) {
  constexpr int widest_in_row = 8000;
  if (const Kind kind = type.carried().kind; kind >= Kind::Int16 && kind <= Kind::Int64) {
    return "bigint";
  }
  if (type.length > 0 && type.name.contains("var")) {
    type.length = type.name == "nvarchar" ? widest_in_row / 2 : widest_in_row;
  }
  return type.name == "rowversion" ? "binary(8)" : type.text();
}

/// All that it makes is in the table's own schema. With one owner, no writer needs a right on it.
class TriggerFeed final : public EntryFeed {
 public:
  explicit TriggerFeed(const FeedOptions& options) : EntryFeed(options), control_(options) {}

  Faults check(const std::vector<Followed>& tables) override {
    control_.require_snapshots();
    if (control_.facts.is_read_only) {
      throw Error("changes: trigger needs to write, and the database is read-only",
                  "Point the source at the primary, or leave changes out.");
    }
    return faults_of(tables, [&](const Followed& table) {
      const TableName& name = table.table.name;
      if (control_.connection->fetch_value("select has_perms_by_name(" + literal(table_sql(name)) +
                                           ", 'OBJECT', 'ALTER')") == "0") {
        throw Error("changes: trigger needs the right to alter it",
                    "Grant CREATE TABLE, and ALTER, INSERT, UPDATE and DELETE on its schema.");
      }
    });
  }

  std::optional<std::int64_t> log_bytes() override {
    const std::string bytes = control_.connection->fetch_value(
        fmt::format(fmt::runtime(control_.facts.is_babelfish ? babelfish_size_query : size_query),
                    own_prefix().size(), own_prefix()));
    return bytes.empty() ? std::nullopt : std::optional(std::stoll(bytes));
  }

 private:
  std::string declared_key(const Followed& table) {
    std::map<std::string, std::string> types;
    for (const TextRow& row :
         fetch(catalog_sql(control_.facts, key_query) + table.table.identity)) {
      types[text_in(row, 0)] = roomy(type_in(row, 2));
      if (row[1] && types[text_in(row, 0)].contains("char")) {
        types[text_in(row, 0)] += " collate " + text_in(row, 1);
      }
    }
    std::size_t place = 0;
    return join(table.key, "", [&](const std::string& column) {
      return fmt::format(", k{} {} null", place++, types[column]);
    });
  }

  std::vector<Part> wanted(const Followed& table) override {
    const TableName& name = table.table.name;
    const std::string into = entries(name);
    const std::string declared = declared_key(table);
    std::string columns;
    std::string values;
    for (std::size_t index = 0; index < table.key.size(); ++index) {
      columns += fmt::format(", k{}", index);
      values += ", " + quote_name(table.key[index]);
    }
    // The writer's SET ROWCOUNT would reach in here, and a sequence cannot be used under it.
    const std::string body = fmt::format(
        "on {0} after insert, update, delete as begin set nocount on; set rowcount 0; "
        "insert into {1} (delta{2}) select -1{3} from deleted; "
        "insert into {1} (delta{2}) select 1{3} from inserted; end",
        table_sql(name), into, columns, values);
    const TableName trigger{name.schema,
                            entries_name(name) + "_" + digest(declared + body).substr(0, 8)};
    // An identity column would change what @@identity tells the application.
    const TableName ids{name.schema, entries_name(name) + "_ids"};
    // Or a large purge would lock the table, and keep the writers waiting.
    const std::string by_rows = control_.facts.is_babelfish
                                    ? ""
                                    : "; alter table " + into + " set (lock_escalation = disable)";
    return {
        {"sequence", ids.name, "", "create sequence " + table_sql(ids) + " as bigint start with 1"},
        {"table", entries_name(name), "",
         fmt::format("create table {} (id bigint not null default (next value for {}) primary "
                     "key, delta bigint not null{}){}",
                     into, table_sql(ids), declared, by_rows)},
        {"trigger", trigger.name, table.table.identity,
         "create trigger " + table_sql(trigger) + " " + body}};
  }

  std::vector<Part> installed() override {
    std::vector<Part> parts;
    for (const TextRow& row : fetch(fmt::format(
             parts_query, control_.facts.is_babelfish ? babelfish_trigger_made : trigger_made,
             std::string_view(prefix).size(), prefix))) {
      const TableName name{text_in(row, 1), text_in(row, 2)};
      parts.push_back({text_in(row, 0), name.name, text_in(row, 3),
                       fmt::format("drop {} {}", text_in(row, 0), table_sql(name)),
                       text_in(row, 4)});
    }
    return parts;
  }

  /// On a connection of its own, as not every such statement can run under snapshot isolation.
  void alter(const std::string& sql) override {
    if (!builder_) {
      builder_ = control_.server.connect();
      builder_->execute("set lock_timeout 200");
    }
    builder_->execute(sql);
  }

  [[nodiscard]] std::string entries(const TableName& table) const override {
    return table_sql({table.schema, entries_name(table)});
  }
  TextTable fetch(const std::string& sql) override { return control_.connection->fetch(sql); }
  TextTable fetch(Snapshot& snapshot, const TableName& table, const std::string& sql) override {
    return dynamic_cast<FeedSnapshot&>(snapshot).fetch(table, sql);
  }
  [[nodiscard]] std::string first_rows(const std::string& rest, std::size_t count) const override {
    return fmt::format("select top {} {}", count, rest);
  }
  [[nodiscard]] std::string deletion(const TableName& table,
                                     const std::string& ids) const override {
    return fmt::format("delete from {} with (rowlock) where id in ({})", entries(table), ids);
  }

  void transact(const std::function<void()>& statements) override {
    control_.connection->execute("begin transaction");
    const std::optional<Error> fault = fault_of(statements);
    control_.connection->execute(fault ? "if @@trancount > 0 rollback" : "commit");
    if (fault) {
      throw Error(*fault);
    }
  }

  std::string era(Snapshot& snapshot) override {
    return dynamic_cast<FeedSnapshot&>(snapshot).history();
  }

  void read_dirty(Snapshot& snapshot, const FeedRead& table, const std::string& from) override {
    read_again(dynamic_cast<FeedSnapshot&>(snapshot), table,
               fmt::format("select {} from {}", noted_as(key_names(table)), from));
  }

  FeedControl control_;
  std::unique_ptr<odbc::Connection> builder_;
};

}  // namespace

std::unique_ptr<ChangeFeed> open_trigger_feed(const FeedOptions& options) {
  return std::make_unique<TriggerFeed>(options);
}

}  // namespace martsync::sqlserver
