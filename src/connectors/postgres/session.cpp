#include "connectors/postgres/session.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include "connectors/postgres/encoder.h"
#include "connectors/postgres/landing.h"
#include "connectors/postgres/rewriting.h"
#include "connectors/postgres/types.h"
#include "connectors/postgres/wire.h"
#include "data/sql_text.h"
#include "data/tuning.h"

namespace martsync::postgres {
namespace {

/// Turns the row `a` of aclexplode into a GRANT on `target`.
constexpr const char* grant_statement = R"(format('grant %s on %s to %s%s', a.privilege_type, {},
  case when a.grantee = 0 then 'public' else a.grantee::regrole::text end,
  case when a.is_grantable then ' with grant option' end))";

/// For each view built on a column, innermost first: how to drop it, and how to make it again.
constexpr const char* dependent_views = R"(
with recursive views(oid, depth) as (
  select ev_class, 1 from pg_depend d join pg_rewrite r on r.oid = objid
  join pg_attribute on attrelid = refobjid and attnum = refobjsubid
  where classid = 'pg_rewrite'::regclass and refobjid = {table}::regclass and attname = {column}
  union
  select ev_class, depth + 1 from views v join pg_depend on refobjid = v.oid
  join pg_rewrite r on r.oid = objid where classid = 'pg_rewrite'::regclass and ev_class <> v.oid
)
select format('drop %s %s', kind, name), concat_ws('; ',
  format('create %s %s %s as %s', kind, name, 'with (' || array_to_string(reloptions, ', ') || ')',
         rtrim(pg_get_viewdef(c.oid), ';')),
  (select string_agg(pg_get_indexdef(indexrelid), '; ') from pg_index where indrelid = c.oid),
  (select string_agg(pg_get_triggerdef(oid), '; ') from pg_trigger where tgrelid = c.oid),
  format('comment on %s %s is %L', kind, name, obj_description(c.oid, 'pg_class')),
  (select string_agg(distinct format('revoke all on %s from %s', name,
     case when a.grantee = 0 then 'public' else a.grantee::regrole::text end), '; ')
   from pg_default_acl, aclexplode(defaclacl) a where defaclobjtype = 'r'),
  (select string_agg({grant}, '; ') from aclexplode(coalesce(relacl, acldefault('r', relowner))) a),
  (select string_agg(format('grant %s (%I) on %s to %s', a.privilege_type, attname, name,
     case when a.grantee = 0 then 'public' else a.grantee::regrole::text end), '; ')
   from pg_attribute, aclexplode(attacl) a where attrelid = c.oid),
  format('alter %s %s owner to %s', kind, name, relowner::regrole))
from (select oid, max(depth) as depth from views group by oid) v join pg_class c using (oid),
  lateral (select c.oid::regclass as name,
    case relkind when 'm' then 'materialized view' else 'view' end as kind) named
where relkind in ('v', 'm') order by depth)";

}  // namespace

PostgresSession::PostgresSession(const ConnectionOptions& options, const Dialect& dialect)
    : connection_(options), dialect_(dialect) {
  // Scratch tables need not be durable; `begin` asks for that where it matters. The planner is led
  // to look a small change set up by key, on several processes, rather than scan the table.
  std::string settings = fmt::format(
      "set synchronous_commit = off; set random_page_cost = 1.1; set min_parallel_table_scan_size "
      "= '1MB'; "
      "set lock_timeout = '{}s'; set {} = on; "
      "select set_config(name, greatest(setting::int, wanted)::text, false) from pg_settings "
      "join (values ('work_mem', 65536), ('maintenance_work_mem', 262144)) v(name, wanted) using "
      "(name)",
      lock_wait().count(), own_writes);
  if (connection_.version() >= 140000) {
    try {
      // Lets the backend of a killed run notice, and free its locks, in mid-statement.
      connection_.execute(settings + "; set client_connection_check_interval = 500");
      return;
    } catch (const Error& error) {
      if (error.code != "22023") {  // Servers on Windows cannot.
        throw;
      }
    }
  }
  connection_.execute(settings);
}

std::int64_t PostgresSession::execute(const std::string& sql) {
  return std::strtoll(PQcmdTuples(connection_.execute(sql).get()), nullptr, 10);
}

std::int64_t PostgresSession::execute_by_key(const std::string& sql) {
  // The planner takes each lookup for a random read, and would pass over the whole table instead.
  const std::int64_t rows =
      execute("set local enable_hashjoin = off; set local enable_mergejoin = off; " + sql);
  execute("set local enable_hashjoin to default; set local enable_mergejoin to default");
  return rows;
}

std::int64_t PostgresSession::execute_on(const Columns& columns, Rows& rows,
                                         const Statement& statement) {
  std::string bytes;
  for (Batch batch(columns); rows.next(batch); batch.clear()) {
    encode(columns, batch, bytes);
  }
  // A parameter has the binary form that a field of COPY has, and takes the type of its cast.
  std::vector<Parameter> parameters;
  std::vector<std::string> values;
  for (wire::Reader fields(bytes); !fields.rest().empty();) {
    fields.take<std::int16_t>();
    values.push_back("(" +
                     join(columns, ", ",
                          [&](const Column& column) {
                            const auto length = fields.take<std::int32_t>();
                            if (length < 0) {
                              return "null::" + dialect_.type(column);
                            }
                            parameters.push_back(
                                {0, std::string(fields.take(static_cast<std::size_t>(length)))});
                            return fmt::format("${}::{}", parameters.size(), dialect_.type(column));
                          }) +
                     ")");
  }
  const std::string from = fmt::format("(select * from (values {}) given({}))", join(values),
                                       join(names_of(columns), ", ", quote_name));
  return connection_.execute_with(statement(from), parameters);
}

void PostgresSession::execute_within(const std::string& sql) {
  // PL/pgSQL's EXECUTE refuses transaction commands.
  execute("do " + dialect_.literal("begin execute " + dialect_.literal(sql) + "; end"));
}

void PostgresSession::execute_each(const std::string& select) {
  const TextTable statements = fetch(select);
  if (!statements.empty()) {
    execute(join(statements, "; ", [](const TextRow& row) { return row[0].value_or(""); }));
  }
}

std::int64_t PostgresSession::load(const TableName& table, const Scan& scan, Rows& rows) {
  connection_.start_copy("copy " + dialect_.table(table) + " from stdin (format binary)");
  try {
    connection_.send(wire::header);
    std::string bytes;
    if (scan.relayable) {
      for (; rows.next_undecoded(bytes) > 0; bytes.clear()) {
        connection_.send(bytes);
      }
    } else {
      for (Batch batch(scan.columns); rows.next(batch); batch.clear(), bytes.clear()) {
        encode(scan.columns, batch, bytes);
        connection_.send(bytes);
      }
    }
    connection_.send(wire::trailer);
  } catch (...) {
    connection_.abandon_copy();
    throw;
  }
  return connection_.finish_copy();
}

bool PostgresSession::has_table(const TableName& table) {
  return count(
             fmt::format("select count(*) from pg_tables where schemaname = {} and tablename = {}",
                         quote_text(table.schema), quote_text(table.name))) > 0;
}

Columns PostgresSession::describe(const TableName& table) {
  Columns columns;
  std::vector<DeclaredType> declared;
  for (const TextRow& row : fetch(fmt::format(
           "select attname, format_type(atttypid, atttypmod), atttypid, atttypmod, attndims from "
           "pg_attribute where attrelid = {}::regclass and attnum > 0 and not attisdropped order "
           "by attnum",
           quote_text(dialect_.table(table))))) {
    columns.push_back({row[0].value_or(""), {}, row[1].value_or(""), true});
    declared.push_back({static_cast<Oid>(std::stoul(row[2].value_or(""))),
                        std::stoi(row[3].value_or("")), std::stoi(row[4].value_or(""))});
  }
  auto column = columns.begin();
  for (const ResolvedType& resolved : resolve_types(connection_, declared)) {
    (column++)->type = resolved.type;
  }
  return columns;
}

FunctionKind PostgresSession::function_kind(const std::string& name) {
  // The server's own STABLE functions that take arguments follow settings which the session pins.
  const TextRow found =
      fetch(fmt::format(
                "select bool_or(provolatile = 'v' or (provolatile = 's' and (pronamespace <> "
                "'pg_catalog'::regnamespace or pronargs = 0 or proname ~ "
                "'^(age$|current_|pg_|has_|.*_to_xml)'))), bool_or(proretset or prokind <> 'f') "
                "from pg_proc where lower(proname) = {}",
                quote_text(name.substr(name.rfind('.') + 1))))
          .at(0);
  if (found[0] == "t") {
    return FunctionKind::Unsteady;
  }
  return found[1] == "t" ? FunctionKind::OverRows : FunctionKind::Scalar;
}

void PostgresSession::begin() {
  execute("begin isolation level read committed; set local synchronous_commit to default");
}

void PostgresSession::commit() {
  if (std::string_view(PQcmdStatus(connection_.execute("commit").get())) != "COMMIT") {
    throw Error("the warehouse rolled the transaction back");
  }
}

void PostgresSession::roll_back() noexcept {
  try {
    connection_.execute("rollback");
  } catch (const std::exception&) {
    // The connection is lost or the run is stopping. Hanging up rolls back too, and frees its
    // locks.
    shutdown(connection_.socket(), SHUT_RDWR);
  }
}

void PostgresSession::move(const TableName& loaded, const TableName& target) {
  // One at a time, since Citus sends its workers the whole text that an ALTER stands in.
  execute(fmt::format("alter table {} set schema {}", dialect_.table(loaded),
                      quote_name(target.schema)));
  execute(dialect_.rename_table({target.schema, loaded.name}, target.name));
  // A schema's default privileges reach only the tables that are created in it.
  execute_each(fmt::format(
      "select {} from pg_default_acl, aclexplode(defaclacl) a where defaclobjtype = 'r' and "
      "defaclrole = (select oid from pg_roles where rolname = current_user) and "
      "defaclnamespace = {}::regnamespace",
      fmt::format(grant_statement, quote_text(dialect_.table(target))),
      quote_text(quote_name(target.schema))));
}

void PostgresSession::retype(const TableName& table, const Column& from, const Column& to) {
  const TextTable views =
      fetch(fmt::format(dependent_views, fmt::arg("table", quote_text(dialect_.table(table))),
                        fmt::arg("column", quote_text(to.name)),
                        fmt::arg("grant", fmt::format(grant_statement, "name"))));
  for (auto view = views.rbegin(); view != views.rend(); ++view) {
    execute(view->at(0).value_or(""));
  }
  alter_in_sight(*this, dialect_.table(table), [&] {
    execute(fmt::format("alter table {} alter column {} type {} using {}", dialect_.table(table),
                        quote_name(to.name), dialect_.type(to),
                        dialect_.convert(quote_name(to.name), from, to)));
  });
  for (const TextRow& view : views) {
    execute(view[1].value_or(""));
  }
}

void PostgresSession::analyze(const TableName& table) {
  // A small sample is enough to choose a join; autovacuum takes a full one in its own time.
  // Each sampled row costs the square of its columns.
  execute(fmt::format(
      "select set_config('default_statistics_target', case when relnatts > 250 then '1' else '5' "
      "end, false) from pg_class where oid = {}::regclass; analyze {}; "
      "reset default_statistics_target",
      quote_text(dialect_.table(table)), dialect_.table(table)));
}

}  // namespace martsync::postgres
