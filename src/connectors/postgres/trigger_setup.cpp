#include "connectors/postgres/trigger_setup.h"

#include <fmt/format.h>

#include <algorithm>

#include "connectors/postgres/citus.h"
#include "connectors/postgres/feed_base.h"
#include "data/sql_text.h"

namespace martsync::postgres {
namespace {

// The key's columns may be renamed or dropped at any time, and the application's writes must go on.
// The handler guards no write, so it uses up no transaction id.
constexpr const char* function_body = R"(
declare
  old_key text[];
  new_key text[];
begin
  begin
    if tg_op <> 'INSERT' then old_key := {old_key}; end if;
    if tg_op <> 'DELETE' then new_key := {new_key}; end if;
  exception when others then
    old_key := null;
    new_key := null;
  end;
  if old_key <> new_key then
    insert into {entries} values (txid_current(), {oid}, old_key);
  end if;
  insert into {entries} values (txid_current(), {oid}, coalesce(new_key, old_key));
  return null;
end)";

std::string body_for(const Followed& table, const std::string& entries) {
  const auto key = [&](const std::string& row) {
    return table.key.empty() ? "null"
                             : "array[" + join(table.key, ", ", [&](const std::string& name) {
                                 return row + "." + quote_name(name) + "::text";
                               }) + "]";
  };
  return fmt::format(function_body, fmt::arg("old_key", key("old")),
                     fmt::arg("new_key", key("new")), fmt::arg("entries", entries),
                     fmt::arg("oid", table.table.identity));
}

/// Each setting costs every write a little, so they are made only where a key's text may need them.
std::string settings_for(const Followed& table) {
  const bool is_plain =
      std::ranges::all_of(pick_columns(table.table.columns, table.key), [](const Column& column) {
        return column.type.is(Kind::Uuid) || column.native.starts_with("character") ||
               (column.type.is_number() && column.type.kind <= Kind::Int64);
      });
  return is_plain ? ""
                  : " set datestyle = 'ISO, YMD' set intervalstyle = postgres "
                    "set extra_float_digits = 3 set lc_monetary from current";
}

}  // namespace

bool TriggerSetup::exists() {
  return connection_.fetch(
             fmt::format("select count(*) from pg_tables where schemaname = 'martsync' and "
                         "tablename in ('changes_{0}', 'purged_{0}')",
                         id_))[0][0] == "2";
}

void TriggerSetup::check_database() {
  const TextTable missing = connection_.fetch(R"(
select case when n.oid is null then format('grant create on database %I to %I', current_database(), current_user)
  else format('grant usage, create on schema martsync to %I', current_user) end
from (select) one left join pg_namespace n on nspname = 'martsync'
where not case when n.oid is null then has_database_privilege(current_database(), 'create')
  else has_schema_privilege(n.oid, 'create') and has_schema_privilege(n.oid, 'usage') end)");
  if (!missing.empty()) {
    throw Error("changes: trigger needs the right to create tables in the source's schema martsync",
                "As its owner: " + text_at(missing[0], 0));
  }
}

void TriggerSetup::check_table(const Followed& table) {
  for (const TextRow& member : connection_.fetch(
           fmt::format(fmt::runtime(partition_tree), table.table.identity) +
           "select c.oid::regclass, relkind <> 'f' and relpersistence = 'p' and not " +
           is_on_workers +
           ", pg_has_role(relowner, 'usage') from tree join pg_class c using (oid)")) {
    if (member[1] != "t") {
      throw Error(
          text_at(member, 0) +
              " is unlogged, foreign or distributed, so its rows can change with no trigger",
          "Give it changes: auto.");
    }
    if (member[2] != "t") {
      throw Error("only its owner can keep a trigger on " + text_at(member, 0),
                  "Make this user a member of the owner's role, or give it changes: auto.");
    }
  }
}

void TriggerSetup::prepare(const std::vector<TableName>& kept) {
  if (!exists()) {
    if (connection_.fetch("select from pg_namespace where nspname = 'martsync'").empty()) {
      connection_.execute("create schema martsync");
    }
    // Entries are deleted, which a publication of all tables allows only with a replica identity.
    connection_.execute(fmt::format(
        "create table if not exists {0} (xid bigint not null, relation oid not null, key text[]); "
        "alter table {0} replica identity full; drop table if exists {1}; "
        "create table {1} (relation oid primary key, snapshot text not null)",
        entries(), purged()));
    // They hold keys, which default privileges must not show to anyone.
    for (const TextRow& revoke : connection_.fetch(fmt::format(
             "select distinct format('revoke all on %s from %s', oid::regclass, case when grantee "
             "= "
             "0 then 'public' else grantee::regrole::text end) from pg_class, aclexplode(relacl) "
             "where oid in ('{}'::regclass, '{}'::regclass) and grantee <> relowner",
             entries(), purged()))) {
      connection_.execute(text_at(revoke, 0));
    }
  }
  drop_functions("note_" + id_,
                 fmt::format("c.oid is null or proname <> 'note_{}_' || c.oid or "
                             "(relnamespace::regnamespace::text, relname) not in (select "
                             "quote_ident(s), t from (values {}) kept(s, t))",
                             id_, join(kept, ", ", [](const TableName& name) {
                               return fmt::format("({}, {})", quote_text(name.schema),
                                                  quote_text(name.name));
                             })));
  // These came from another server, in a dump, and would never count as seen.
  connection_.execute(fmt::format(
      "delete from {} where xid >= (select txid_snapshot_xmax(txid_current_snapshot()))",
      entries()));
}

std::string TriggerSetup::function(const Followed& table) const {
  return fmt::format("martsync.note_{}_{}()", id_, table.table.identity);
}

bool TriggerSetup::is_installed(const Followed& table) {
  return connection_.fetch(
             fmt::format(fmt::runtime(partition_tree), table.table.identity) +
             fmt::format(
                 "select bool_and(exists (select from pg_trigger join pg_proc p on p.oid = "
                 "tgfoid where tgrelid = tree.oid and tgname = '{}' and tgenabled = 'A' and "
                 "prosrc = {} and (cardinality(proconfig) > 1) = {})) from tree",
                 trigger(), quote_text(body_for(table, entries())),
                 !settings_for(table).empty()))[0][0] == "t";
}

void TriggerSetup::install(const Followed& table) {
  if (is_installed(table)) {
    return;
  }
  const std::string name = sql_name(table.table.name);
  between_writers(connection_, cancellation_, name, [&] {
    connection_.execute(fmt::format(
        "create or replace function {0} returns trigger language plpgsql security definer "
        "set search_path = pg_catalog, pg_temp{1} as {2}; revoke all on function {0} from public",
        function(table), settings_for(table), quote_text(body_for(table, entries()))));
    if (connection_
            .fetch(fmt::format("select from pg_trigger where tgrelid = {} and tgname = '{}'",
                               table.table.identity, trigger()))
            .empty()) {
      connection_.execute(
          fmt::format("create trigger {} after insert or update or delete on {} for each row "
                      "execute function {}",
                      trigger(), name, function(table)));
    }
    // A subscription, and a restore, write as a replica, for which other triggers do not fire.
    for (const TextRow& member :
         connection_.fetch(fmt::format(fmt::runtime(partition_tree), table.table.identity) +
                           "select oid::regclass from tree")) {
      connection_.execute(
          fmt::format("alter table {} enable always trigger {}", text_at(member, 0), trigger()));
    }
  });
}

std::vector<std::string> TriggerSetup::drop_functions(const std::string& pattern,
                                                      const std::string& condition) {
  std::vector<std::string> lines;
  for (const TextRow& row : connection_.fetch(fmt::format(
           R"(select format('martsync.%I()', proname), c.oid::regclass, quote_ident(tgname)
from pg_proc p join pg_namespace n on n.oid = pronamespace
left join (pg_trigger join pg_class c on c.oid = tgrelid and not relispartition) on tgfoid = p.oid
where nspname = 'martsync' and proname ~ '^{}_\d+$' and ({}))",
           pattern, condition))) {
    // Only triggers of ours can depend on it.
    const auto drop = [&] {
      connection_.execute("drop function if exists " + text_at(row, 0) + " cascade");
    };
    if (row[1]) {
      between_writers(connection_, cancellation_, text_at(row, 1), drop);
      lines.push_back(
          fmt::format("dropped the trigger {} on {}", text_at(row, 2), text_at(row, 1)));
    } else {
      drop();
    }
  }
  return lines;
}

std::vector<std::string> TriggerSetup::remove(bool every_project) {
  const std::string id = every_project ? "[0-9a-f]{8}" : id_;
  std::vector<std::string> lines = drop_functions("note_" + id, "true");
  for (const TextRow& table : connection_.fetch(
           fmt::format("select 'martsync.' || tablename from pg_tables where schemaname = "
                       "'martsync' and tablename ~ '^(changes|purged)_{}$' order by 1",
                       id))) {
    connection_.execute("drop table " + text_at(table, 0));
    lines.push_back("dropped the table " + text_at(table, 0));
  }
  if (!lines.empty() &&
      !connection_
           .fetch("select from pg_namespace n where nspname = 'martsync' and pg_has_role(nspowner, "
                  "'usage') and not exists (select from pg_depend where refobjid = n.oid)")
           .empty()) {
    connection_.execute("drop schema martsync");
    lines.emplace_back("dropped the schema martsync");
  }
  return lines;
}

}  // namespace martsync::postgres
