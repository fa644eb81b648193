#include "connectors/postgres/rewriting.h"

#include <fmt/format.h>

#include "connectors/postgres/citus.h"
#include "data/sql_text.h"
#include "data/tuning.h"

namespace martsync::postgres {
namespace {

/// Its foreign keys must be ours to drop: TRUNCATE refuses a table that one refers to.
constexpr const char* can_be_reloaded = R"(
relam = (select oid from pg_am where amname = 'heap') and not relforcerowsecurity
and not exists (
  select from pg_constraint join pg_class other on other.oid in (conrelid, confrelid)
  where contype = 'f' and c.oid in (conrelid, confrelid)
    and (conparentid <> 0 or other.relkind <> 'r' or not pg_has_role(other.relowner, 'usage'))))";

/// For each foreign key from or to a table: how to drop it, and how to make it again.
constexpr const char* foreign_keys_around = R"(
select format('alter table %s drop constraint %I', conrelid::regclass, conname),
  format('alter table %1$s add constraint %2$I %3$s; comment on constraint %2$I on %1$s is %4$L',
    conrelid::regclass, conname, pg_get_constraintdef(oid), obj_description(oid, 'pg_constraint'))
from pg_constraint where contype = 'f' and {}::regclass in (conrelid, confrelid))";

/// The name and the file of the table, or of each partition, if it has rows and meets `condition`.
TextTable stored_parts(Session& session, const std::string& table, const std::string& condition) {
  return session.fetch(fmt::format(
      "select c.oid::regclass, relfilenode, relnamespace::regnamespace from pg_class c where c.oid "
      "in (select {0}::regclass union select relid from pg_partition_tree({0}::regclass)) and "
      "relkind = 'r' and pg_relation_size(c.oid) > 0 and {1} and not {2}",
      quote_text(table), condition, is_on_workers));
}

std::string only_text(Session& session, const std::string& select) {
  return session.fetch(select).at(0).at(0).value_or("");
}

/// Only a COPY from the client freezes, so the rows come here and go back, a part at a time.
void reload_frozen(PostgresSession& session, const std::string& table, const std::string& schema) {
  const std::string columns = only_text(
      session, fmt::format("select string_agg(quote_ident(attname), ', ') from pg_attribute where "
                           "attrelid = {}::regclass and attnum > 0 and not attisdropped and "
                           "attgenerated = ''",
                           quote_text(table)));
  const std::string held =
      schema + "." + only_text(session, "select '_martsync_held_' || pg_backend_pid()");
  const TextTable triggers = session.fetch(fmt::format(
      "select quote_ident(tgname), case tgenabled when 'A' then 'always' when 'R' then 'replica' "
      "end from pg_trigger where tgrelid = {}::regclass and not tgisinternal and tgenabled <> 'D'",
      quote_text(table)));
  const TextTable keys = session.fetch(fmt::format(foreign_keys_around, quote_text(table)));
  for (const TextRow& key : keys) {
    session.execute(key[0].value_or(""));
  }
  for (const TextRow& trigger : triggers) {
    session.execute(
        fmt::format("alter table {} disable trigger {}", table, trigger[0].value_or("")));
  }
  session.execute(fmt::format(
      "create unlogged table {0} as select {2}, sum(octet_length(row({2})::text)) over (rows "
      "unbounded preceding) / {3} as _martsync_part from only {1}; "
      "create index on {0} (_martsync_part); analyze {0} (_martsync_part); truncate only {1}",
      held, table, columns, part_bytes()));
  Connection& connection = session.connection();
  for (const TextRow& part :
       session.fetch("select distinct _martsync_part from " + held + " order by 1")) {
    std::string rows;
    connection.start_copy(
        fmt::format("copy (select {} from {} where _martsync_part = {}) to stdout", columns, held,
                    part[0].value_or("")));
    for (std::string_view row; !(row = connection.receive()).empty();) {
      rows += row;
    }
    connection.finish_copy();
    connection.start_copy(fmt::format("copy {} ({}) from stdin (freeze)", table, columns));
    connection.send(rows);
    connection.finish_copy();
  }
  session.execute("drop table " + held);
  for (const TextRow& key : keys) {
    session.execute(key[1].value_or(""));
  }
  for (const TextRow& trigger : triggers) {
    session.execute(fmt::format("alter table {} enable {} trigger {}", table,
                                trigger[1].value_or(""), trigger[0].value_or("")));
  }
}

}  // namespace

void alter_in_sight(PostgresSession& session, const std::string& table,
                    const std::function<void()>& alter) {
  const TextTable before = stored_parts(session, table, can_be_reloaded);
  alter();
  for (const TextRow& part : stored_parts(session, table, can_be_reloaded)) {
    if (!std::ranges::contains(before, part)) {
      reload_frozen(session, part[0].value_or(""), part[2].value_or(""));
    }
  }
}

bool compact(PostgresSession& session, const std::string& table) {
  // VACUUM FULL freezes up to the oldest transaction that a snapshot may not see.
  std::vector<std::string> kept{"false"};
  for (const TextRow& part : stored_parts(session, table, "true")) {
    const std::string name = part[0].value_or("");
    for (const TextRow& newest :
         session.fetch("select xmin from only " + name +
                       " where age(xmin) >= 0 order by age(xmin) limit 1")) {
      kept.push_back(fmt::format("oid = {}::regclass and age(relfrozenxid) >= age({}::xid)",
                                 quote_text(name), quote_text(newest[0].value_or(""))));
    }
  }
  session.connection().execute("vacuum (full, analyze) " + table);
  return session.count("select count(*) from pg_class where " + join(kept, " or ")) == 0;
}

}  // namespace martsync::postgres
