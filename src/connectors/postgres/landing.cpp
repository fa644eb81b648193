#include "connectors/postgres/landing.h"

#include <fmt/format.h>

#include "connectors/postgres/dialect.h"
#include "connectors/postgres/lock.h"
#include "data/digest.h"
#include "data/sql_text.h"

namespace martsync::postgres {
namespace {

/// A subscription fires only triggers for each row. Those collect its rows, and one that is
/// deferred takes them all at its commit.
constexpr std::array<std::pair<const char*, const char*>, 6> landing_triggers{{
    {"martsync_before", "trigger {0} before insert or update or delete or truncate on {1}"},
    {"martsync_insert", "trigger {0} after insert on {1} referencing new table as new_rows"},
    {"martsync_update",
     "trigger {0} after update on {1} referencing new table as new_rows old table as old_rows"},
    {"martsync_delete", "trigger {0} after delete on {1} referencing old table as old_rows"},
    {"martsync_replica", "trigger {0} before insert or update or delete on {1} for each row"},
    {"martsync_replica_commit",
     "constraint trigger {0} after insert or update or delete on {1} initially deferred for each "
     "row"},
}};

constexpr const char* landing_function = R"(
declare
  found_rows bigint;
begin
  if tg_when = 'BEFORE' then
    if tg_op = 'TRUNCATE' or {refusal} <> '' then
      raise exception '%', coalesce(nullif({refusal}, ''), 'a push table cannot be truncated: delete its rows');
    end if;
    perform pg_advisory_xact_lock({lock});
    {collect_row}
    return coalesce(new, old);
  end if;
  {settle}
  return null;
end)";

std::string raise_text(const std::string& message) {
  return "raise exception '%', " + quote_text(message) + ";\n";
}

/// Each statement is planned anew, since one call has a row and the next a million.
std::string render_block(const Landing::Block& block) {
  std::string text = block.refusal.empty() ? "" : raise_text(block.refusal);
  for (const Landing::Step& step : block.steps) {
    text += "execute " + quote_text(step.sql) + ";\n";
    if (!step.fills.empty()) {
      text += fmt::format(
          "get diagnostics found_rows = row_count; if found_rows > 1000 then analyze {}; end if;\n",
          step.fills);
    }
  }
  return block.only_if.empty()
             ? text
             : fmt::format("execute {} into found_rows; if found_rows > 0 then\n{}end if;\n",
                           quote_text("select count(*) from (" + block.only_if + " limit 1) q"),
                           text);
}

std::string collect_row(const Landing& landing) {
  const auto of = [&](const std::string& row) {
    return join(landing.columns, ", ",
                [&](const std::string& name) { return row + quote_name(name); });
  };
  return fmt::format(
      "if tg_level = 'ROW' and tg_op <> 'INSERT' then insert into {} values ({}); end if;\n"
      "if tg_level = 'ROW' and tg_op <> 'DELETE' then insert into {} values ({}, new.{}, "
      "(extract(epoch from clock_timestamp()) * 1e6)::bigint); end if;",
      landing.departed, of("old."), landing.arrived, of("new."), delete_flag);
}

std::string settle_rows(const Landing& landing) {
  const std::string columns = join(landing.columns, ", ", quote_name);
  const auto collect = [&](const char* unless, const std::string& into, const std::string& select) {
    return fmt::format(
        "if tg_level = 'STATEMENT' and tg_op <> '{}' then\n{}end if;\n", unless,
        render_block({.steps = {{"insert into " + into + " select " + select, into}}}));
  };
  std::string text =
      collect("INSERT", landing.departed, columns + " from old_rows") +
      collect("DELETE", landing.arrived,
              fmt::format("{}, {}, row_number() over () from new_rows", columns, delete_flag)) +
      fmt::format(
          "if not exists (select from {} union all select from {}) then return null; end if;\n"
          "perform set_config('martsync.now', clock_timestamp()::text, true), "
          "set_config('{}', 'on', true);\n",
          landing.arrived, landing.departed, own_writes) +
      join(landing.blocks, "", render_block);
  for (const std::string& table : landing.work_tables) {
    text += fmt::format(
        "if pg_relation_size({1}) > 100000 then truncate {0}; else delete from {0}; end if;\n",
        table, quote_text(table));
  }
  return text + fmt::format("perform set_config('{}', 'off', true);", own_writes);
}

}  // namespace

void Triggered::open_to_writers(Session& session, const Landing& landing) {
  const std::string table = PostgresDialect().table(landing.table);
  const std::string function = fmt::format("martsync.landing_{}()", digest(landing.table.text()));
  const bool takes_writes = landing.refusal.empty();
  const std::string body =
      fmt::format(landing_function, fmt::arg("refusal", quote_text(landing.refusal)),
                  fmt::arg("lock", lock_number(landing.table)),
                  fmt::arg("collect_row", takes_writes ? collect_row(landing) : ""),
                  fmt::arg("settle", takes_writes ? settle_rows(landing) : ""));
  // It runs with our rights and settings, so a writer needs rights on this table alone.
  session.execute(fmt::format(
      "create or replace function {0} returns trigger language plpgsql security definer "
      "set search_path = {1} set timezone = 'UTC' set datestyle = 'ISO, YMD' "
      "set standard_conforming_strings = on set jit = off as {2}; "
      "revoke all on function {0} from public",
      function,
      session
          .fetch("select concat_ws(', ', 'pg_catalog', (select string_agg(quote_ident(s), ', ') "
                 "from unnest(current_schemas(false)) s), 'pg_temp')")[0][0]
          .value(),
      quote_text("#variable_conflict use_column" + body)));
  if (is_open_to_writers(session, landing.table)) {
    return;
  }
  for (const auto& [name, definition] : landing_triggers) {
    session.execute(fmt::format(
        "drop trigger if exists {0} on {1}; create {2} when (current_setting('{3}', true) is "
        "distinct from 'on') execute function {4}{5}",
        name, table, fmt::format(fmt::runtime(definition), name, table), own_writes, function,
        std::string_view(name).starts_with("martsync_replica")
            ? fmt::format("; alter table {} enable replica trigger {}", table, name)
            : ""));
  }
}

bool Triggered::is_open_to_writers(Session& session, const TableName& table) {
  return session.count(fmt::format(
             "select count(*) from pg_trigger where tgrelid = {}::regclass and tgname in ({}) and "
             "tgenabled = case when tgname ~ 'replica' then 'R' else 'O' end::\"char\"",
             quote_text(PostgresDialect().table(table)),
             join(landing_triggers, ", ", [](const auto& each) {
               return quote_text(each.first);
             }))) == std::ssize(landing_triggers);
}

}  // namespace martsync::postgres
