#include "connectors/postgres/warehouse.h"

#include <fmt/format.h>

#include <limits>
#include <random>
#include <span>

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/citus.h"
#include "connectors/postgres/citus_session.h"
#include "connectors/postgres/copy_rows.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/landing.h"
#include "connectors/postgres/lock.h"
#include "connectors/postgres/query.h"
#include "connectors/postgres/rewriting.h"
#include "data/sql_text.h"
#include "data/tuning.h"

namespace martsync::postgres {
namespace {

constexpr const char* tables_query = R"(
with listed as (
  select c.oid, nspname, relname, relkind from pg_class c join pg_namespace n on n.oid = relnamespace
  where relkind in ('r', 'p', 'v', 'm', 'f') and nspname !~ '^pg_' and nspname <> 'information_schema'
)
select nspname, relname, what, first, second from (
  select oid, 0 as place, case when relkind in ('r', 'p') then 'table' else 'view' end as what,
    null::name as first, null::text as second from listed
  union all select attrelid, attnum, 'column', attname, format_type(atttypid, atttypmod)
    from pg_attribute join listed on oid = attrelid where attnum > 0 and not attisdropped
  union all select indrelid, 0, 'index', relname, null from pg_index join pg_class c on c.oid = indexrelid
  union all select conrelid, 0, 'foreign key ' || conname, nspname, relname from pg_constraint
    join listed l on l.oid = confrelid where contype = 'f'
) facts join listed using (oid) order by oid, place)";

constexpr const char* size_query = R"(
select coalesce(max(pg_relation_size(oid)), 0) / current_setting('block_size')::int,
  coalesce(sum(pg_table_size(oid)), 0)
from pg_class where relkind = 'r' and (oid = {0}::regclass or oid in (select relid from pg_partition_tree({0}))))";

constexpr const char* missing_grants = R"(
with readers as (select unnest(array[{readers}]::text[]) as reader)
select format('grant usage on schema %I to %I', nspname, reader) from pg_namespace, readers
where nspname = {schema} and not has_schema_privilege(reader, oid, 'usage')
union all
select format('grant select on %s to %I', c.oid::regclass, reader)
from pg_class c join pg_namespace n on n.oid = relnamespace, readers
where nspname = {schema} and relkind in ('r', 'p', 'v', 'm') and not relispartition
  and pg_has_role(relowner, 'usage') and not has_table_privilege(reader, c.oid, 'select'))";

class PostgresWarehouse final : public Warehouse, public Triggered {
 public:
  explicit PostgresWarehouse(const WarehouseOptions& options)
      : options_{options.url, options.cancellation, 6 * lock_wait(),
                 [this](int backend) { return still_working(backend); }},
        staging_(options.staging),
        run_(std::random_device()()),
        sessions_(std::numeric_limits<std::size_t>::max(), [this] { return open_session(); }) {
    const Lease<PostgresSession> first = sessions_.take();
    Connection& connection = first->connection();
    version_ = connection.version();
    description_ = connection.description();
    constexpr int oldest_version = 130000;
    if (version_ < oldest_version) {
      throw Error(options.url.shown + " is " + description_ +
                  "; a warehouse needs version 13 or later");
    }
    identity_ = database_identity(connection);
    if (const std::string citus = describe_citus(connection); !citus.empty()) {
      description_ = citus + " on " + description_;
      citus_.emplace(staging_);
      abilities_.distributes = true;
      abilities_.takes_rows_in_statements = false;
      first->retire();
    }
  }

  [[nodiscard]] const Abilities& abilities() const override { return abilities_; }
  [[nodiscard]] const Dialect& dialect() const override { return citus_ ? *citus_ : dialect_; }
  [[nodiscard]] std::string identity() const override { return identity_; }

  Lease<Session> session() override {
    Lease<PostgresSession> lease = sessions_.take();
    return {lease.release(), [give_back = lease.get_deleter()](Session* lent) {
              give_back(dynamic_cast<PostgresSession*>(lent));
            }};
  }

  std::unique_ptr<Session> lock(const std::vector<TableName>& tables) override {
    std::unique_ptr<PostgresSession> owner = open_session();
    lock_tables(*owner, tables, options_.cancellation);
    create_schemas({staging_}, true);
    if (citus_) {
      dynamic_cast<CitusSession&>(*owner).await_workers();
      citus_->create_row_hash(*this);
    }
    drop_leftovers(*owner, staging_);
    return owner;
  }

  void set_up(const std::function<void(Session&)>& work) override {
    const Lease<Session> leased = session();
    Transaction transaction(*leased);
    leased->execute("select pg_advisory_xact_lock(hashtext('martsync'), 0)");
    work(*leased);
    transaction.commit();
  }

  void create_schemas(const std::set<std::string>& schemas, bool closed) override;
  std::vector<StoredTable> tables() override;

  TableName scratch_name(const TableName& target) override {
    return {staging_, fmt::format("{}{:x}_{}", scratch_prefix(target), run_, ++names_made_)};
  }
  // An unlogged table costs a sync to disk, and a temporary one does not.
  TableName work_name(const TableName& /*target*/) override {
    return {"pg_temp", fmt::format("martsync_work_{}", ++names_made_)};
  }
  TableName load_name(const TableName& target) override { return scratch_name(target); }
  void discard(const std::vector<TableName>& tables) noexcept override {
    try {
      // Each table takes a few locks until its statement ends.
      constexpr std::size_t at_once = 100;
      for (std::size_t first = 0; first < tables.size(); first += at_once) {
        const std::span some =
            std::span(tables).subspan(first, std::min(at_once, tables.size() - first));
        const std::string drop =
            "drop table if exists " +
            join(some, ", ", [&](const TableName& table) { return dialect_.table(table); });
        if (options_.cancellation.requested()) {
          const Cancellation never;
          Connection({options_.url, never, std::chrono::seconds(2)}).execute(drop);
        } else {
          session()->execute(drop);
        }
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): left for the next run.
    }
  }
  void expect(const Columns& /*columns*/, std::int64_t /*rows*/) override {}

  Scan scan(const TableRead& read) override {
    const std::vector<std::string> parts =
        read.whole ? std::vector<std::string>{""} : ranges(read.table);
    Columns columns = read.columns;
    for (Column& column : columns) {
      column.nullable = true;  // Whatever the source declares, someone may have written NULL here.
    }
    const auto copy = std::make_shared<const CopyOut>(columns, read.expressions, parts.size() > 1);
    Scan scan = copy->empty_scan();
    for (const std::string& range : parts) {
      const std::string statement =
          one_process + copy->statement(dialect_.table(read.table) + " t", both(range, read.where));
      scan.parts.emplace_back([this, statement, copy] {
        const std::shared_ptr<PostgresSession> leased = sessions_.take();
        leased->start_reading(statement);
        return copy->rows({leased, &leased->connection()});
      });
    }
    return scan;
  }

  std::int64_t count(const TableName& table, const std::string& where) override {
    return session()->count(
        fmt::format("select count(*) from {} t{}", dialect_.table(table), where_clause(where)));
  }

  bool erase_old_values(const std::vector<TableName>& tables) override {
    bool erased = true;
    for (const TableName& table : tables) {
      const Lease<PostgresSession> leased = sessions_.take();
      if (citus_) {
        dynamic_cast<CitusSession&>(*leased).drop_local_rows(table);
      }
      erased &= compact(*leased, dialect_.table(table));
    }
    return erased;
  }

  void grant(const std::string& schema, const std::vector<std::string>& readers) override {
    set_up([&](Session& leased) {
      dynamic_cast<PostgresSession&>(leased).execute_each(
          fmt::format(missing_grants, fmt::arg("schema", quote_text(schema)),
                      fmt::arg("readers", join(readers, ", ", quote_text))));
    });
  }

  std::vector<Finding> check(
      const std::vector<std::string>& schemas,
      const std::map<std::string, std::vector<std::string>>& grants) override;

  void query(const std::string& sql, TextSink& sink) override { print_query(options_, sql, sink); }
  void query_to_parquet(const std::string& sql, const std::string& file) override {
    write_query_to_parquet(options_, sql, file);
  }

 private:
  std::unique_ptr<PostgresSession> open_session() {
    return citus_ ? std::make_unique<CitusSession>(options_, *citus_)
                  : std::make_unique<PostgresSession>(options_, dialect_);
  }

  /// Tells a long statement from a network that has gone silent.
  [[nodiscard]] bool still_working(int backend) const {
    Connection probe({options_.url, options_.cancellation, options_.timeout});
    return !probe
                .fetch(
                    fmt::format("select from pg_stat_activity where pid = {} and state = 'active' "
                                "and wait_event_type is distinct from 'Client'",
                                backend))
                .empty();
  }

  /// The lock keeps the table still, so its parts need no snapshot in common.
  std::vector<std::string> ranges(const TableName& table) {
    const TextRow size =
        session()->fetch(fmt::format(size_query, quote_text(dialect_.table(table))))[0];
    return page_ranges(std::stoll(size[0].value_or("")), std::stoll(size[1].value_or("")),
                       version_);
  }

  ConnectionOptions options_;
  Abilities abilities_{.engine = "postgres",
                       .longest_name = 63,
                       .wants_indexes = true,
                       .columnar = false,
                       .alters_with_rows = true,
                       .has_grants = true,
                       .takes_rows_in_statements = true,
                       .has_partitions = true,
                       .binds_views = true};
  PostgresDialect dialect_;
  std::optional<CitusDialect> citus_;  ///< Only where the database has that extension.
  std::string staging_;
  unsigned run_;
  Pool<PostgresSession> sessions_;
  std::atomic<int> names_made_{0};
  int version_ = 0;
  std::string description_;
  std::string identity_;
};

void PostgresWarehouse::create_schemas(const std::set<std::string>& schemas, bool closed) {
  // IF NOT EXISTS would ask for the right to create schemas even where there is nothing to create.
  const std::string missing = fmt::format(
      "select name from unnest(array[{}]::text[]) name where name not in (select nspname from "
      "pg_namespace)",
      join(schemas, ", ", quote_text));
  if (session()->fetch(missing).empty()) {
    return;
  }
  set_up([&](Session& leased) {
    for (const TextRow& row : leased.fetch(missing)) {
      const std::string schema = row[0].value_or("");
      leased.execute("create schema " + quote_name(schema));
      if (closed) {
        dynamic_cast<PostgresSession&>(leased).execute_each(fmt::format(
            "select format('revoke all on schema %I from %s', nspname, case when grantee = 0 then "
            "'public' else grantee::regrole::text end) from pg_namespace, aclexplode(nspacl) "
            "where nspname = {} and grantee <> nspowner",
            quote_text(schema)));
      }
    }
  });
}

std::vector<StoredTable> PostgresWarehouse::tables() {
  std::vector<StoredTable> tables;
  for (const TextRow& row : session()->fetch(tables_query)) {
    const TableName name{row[0].value_or(""), row[1].value_or("")};
    if (tables.empty() || tables.back().name != name) {
      tables.push_back({name});
    }
    StoredTable& table = tables.back();
    const std::string first = row[3].value_or("");
    if (row[2] == "view") {
      table.is_view = true;
    } else if (row[2] == "column") {
      table.columns.push_back({first, row[4].value_or("")});
    } else if (row[2] == "index") {
      table.indexes.push_back(first);
    } else if (row[2] != "table") {
      table.foreign_keys.push_back(
          {row[2].value_or("").substr(sizeof "foreign key"), {first, row[4].value_or("")}});
    }
  }
  if (citus_) {
    add_distributions(*session(), tables);
  }
  return tables;
}

std::vector<Finding> PostgresWarehouse::check(
    const std::vector<std::string>& schemas,
    const std::map<std::string, std::vector<std::string>>& grants) {
  const Lease<Session> leased = session();
  std::vector<Finding> findings{{"warehouse", true, description_}};
  const TextRow server = leased->fetch(
      "select current_setting('transaction_read_only'), current_setting('server_encoding')")[0];
  if (server[0] == "on") {
    findings.push_back({"warehouse", false, "the server is a standby, or read-only for this user",
                        "Point warehouse at a database that can be written."});
  }
  if (server[1] != "UTF8" && server[1] != "SQL_ASCII") {
    findings.push_back({"warehouse", false,
                        "its encoding, " + server[1].value_or("") + ", cannot hold all text",
                        "Create the database with encoding 'UTF8'."});
  }
  std::set<std::string> needed(schemas.begin(), schemas.end());
  needed.insert(staging_);
  for (const TextRow& row : leased->fetch(fmt::format(
           R"(select name, case when n.oid is null
  then format('grant create on database %I to %I', current_database(), current_user)
  else format('grant usage, create on schema %I to %I', name, current_user) end
from unnest(array[{}]::text[]) name left join pg_namespace n on nspname = name
where not case when n.oid is null then has_database_privilege(current_database(), 'create')
  else has_schema_privilege(n.oid, 'create') and has_schema_privilege(n.oid, 'usage') end)",
           join(needed, ", ", quote_text)))) {
    findings.push_back({"warehouse", false,
                        "no right to create tables in the schema " + row[0].value_or(""),
                        "As its owner: " + row[1].value_or("")});
  }
  for (const auto& [schema, readers] : grants) {
    for (const TextRow& row :
         leased->fetch(fmt::format("select name from unnest(array[{}]::text[]) name where name <> "
                                   "'public' and name not in (select rolname from pg_roles)",
                                   join(readers, ", ", quote_text)))) {
      findings.push_back(
          {"warehouse", false,
           "the grants on " + schema + " name " + row[0].value_or("") + ", which is no role",
           "Create it, or remove it from grants."});
    }
  }
  return findings;
}

}  // namespace

std::unique_ptr<Warehouse> open_warehouse(const WarehouseOptions& options) {
  return std::make_unique<PostgresWarehouse>(options);
}

}  // namespace martsync::postgres
