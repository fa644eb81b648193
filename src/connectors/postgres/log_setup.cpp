#include "connectors/postgres/log_setup.h"

#include <fmt/format.h>

#include <algorithm>

#include "connectors/postgres/citus.h"
#include "connectors/postgres/feed_base.h"
#include "data/sql_text.h"
#include "data/tuning.h"

namespace martsync::postgres {
namespace {

/// Our publication's comment, which is followed by OID:IDENTITY for each table that we altered.
constexpr const char* comment_start = "Made by martsync. Replica identities before it:";

enum Member : std::uint8_t {
  Name,
  Id,
  IsLogged,
  IsOurs,
  Identity,
  IdentifiesRows,
  IsListed,
  Unsendable
};
constexpr const char* members_query = R"(
select c.oid::regclass, c.oid, relkind = 'r' and relpersistence = 'p' and not {is_on_workers},
  pg_has_role(relowner, 'usage'),
  relreplident,
  relreplident = 'f' or cardinality({key}) > 0 and {key} <@ array(
    select attname::text from pg_index join pg_attribute on attrelid = indrelid
      and attnum = any(indkey[0:indnkeyatts - 1])
    where indrelid = c.oid and indimmediate and indisvalid
      and case relreplident when 'd' then indisprimary when 'i' then indisreplident end),
  exists (select from pg_publication_rel join pg_publication p on p.oid = prpubid
          where prrelid = c.oid and pubname = {publication}),
  (select min(attname::text) from pg_attribute join pg_type t on t.oid = atttypid
   where attrelid = c.oid and attnum > 0 and exists (
     select from pg_type part where typsend::oid = 0 and (part.oid = t.typelem
       or part.oid in (select atttypid from pg_attribute where attrelid = t.typrelid))))
from tree join pg_class c using (oid) where relkind <> 'p' order by c.oid)";

constexpr const char* published_query = R"(
select c.oid, to_jsonb(t) ->> 'rowfilter' from pg_publication_tables t
join pg_namespace n on nspname = schemaname join pg_class c on relnamespace = n.oid and relname = tablename
where pubname = {} and (c.oid = {} or c.oid in ({})))";

// A table that another publication has too keeps its identity, or its updates would be refused.
constexpr const char* unpublish_query = R"(
select c.oid::regclass, case when relreplident = 'f' and not exists (
    select from pg_publication_tables t where t.pubname <> p.pubname
      and (schemaname, tablename) in (
        select nspname, k.relname from pg_class k join pg_namespace n on n.oid = k.relnamespace
        where k.oid in (select c.oid union select relid from pg_partition_ancestors(c.oid))))
  then substring(obj_description(p.oid, 'pg_publication') from '.* ' || c.oid || ':(.)') end
from pg_publication p join pg_publication_rel on prpubid = p.oid join pg_class c on c.oid = prrelid
where pubname = {} and {})";

}  // namespace

LogSetup::LogSetup(Connection& connection, const FeedOptions& options)
    : connection_(connection),
      cancellation_(options.source.cancellation),
      owns_slot_(options.slot.empty()),
      owns_publication_(options.publication.empty()),
      slot_(options.slot),
      publication_(owns_publication_ ? "martsync_" + options.id : options.publication) {
  if (owns_slot_) {
    // All the databases of a server share the names of slots.
    slot_ = fmt::format(
        "martsync_{}_{}", options.id,
        text_at(
            connection.fetch("select oid from pg_database where datname = current_database()")[0],
            0));
  }
}

std::optional<LogSetup::Slot> LogSetup::slot() {
  const TextTable rows = connection_.fetch(
      "select confirmed_flush_lsn, (pg_current_wal_lsn() - restart_lsn)::bigint, "
      "wal_status = 'lost' or confirmed_flush_lsn is null from pg_replication_slots "
      "where plugin = 'pgoutput' and database = current_database() and slot_name = " +
      quote_text(slot_));
  if (rows.empty()) {
    return std::nullopt;
  }
  return Slot{parse_lsn(text_at(rows[0], 0)), std::stoll(rows[0][1].value_or("0")),
              rows[0][2] == "t"};
}

bool LogSetup::has_publication() {
  return !connection_
              .fetch("select from pg_publication where pubname = " + quote_text(publication_))
              .empty();
}

void LogSetup::check_server() {
  constexpr int oldest_version = 140000;
  if (connection_.version() < oldest_version) {
    throw Error("changes: log needs PostgreSQL 14 or later", "Use changes: trigger, or auto.");
  }
  const TextRow facts = connection_.fetch(fmt::format(R"(
select current_setting('wal_level'), rolreplication or rolsuper or exists (
    select from pg_roles managed where rolname = 'rds_replication' and pg_has_role(managed.oid, 'member')),
  quote_ident(current_user), quote_ident(current_database()), has_database_privilege(current_database(), 'create'),
  (select count(*) from pg_replication_slots) < current_setting('max_replication_slots')::int,
  (select pubinsert and pubupdate and pubdelete from pg_publication where pubname = {})
from pg_roles where rolname = current_user)",
                                                      quote_text(publication_)))[0];
  if (facts[0] != "logical") {
    throw Error("changes: log needs wal_level = logical, and the server has " + text_at(facts, 0),
                "As a superuser: alter system set wal_level = logical, then restart the server.");
  }
  if (facts[1] != "t") {
    throw Error(text_at(facts, 2) + " may not read the server's log",
                "As a superuser: alter role " + text_at(facts, 2) + " replication");
  }
  if (!facts[6] && !owns_publication_) {
    throw Error("the source has no publication " + publication_,
                "Create it, or leave publication out for martsync to make its own.");
  }
  if (!facts[6] && facts[4] != "t") {
    throw Error(text_at(facts, 2) + " may not create a publication",
                fmt::format("As its owner: grant create on database {} to {}. Or name one that is "
                            "there, as the source's publication.",
                            text_at(facts, 3), text_at(facts, 2)));
  }
  if (facts[6] == "f") {
    throw Error("the publication " + publication_ + " leaves out some kinds of change",
                fmt::format("As its owner: alter publication {} set (publish = 'insert, update, "
                            "delete, truncate')",
                            quote_name(publication_)));
  }
  const std::optional<Slot> found = slot();
  if (!owns_slot_ && (!found || found->lost)) {
    throw Error(found ? "the slot " + slot_ + " has lost its log"
                      : "the source has no pgoutput slot " + slot_,
                fmt::format("{}select pg_create_logical_replication_slot({}, 'pgoutput'). The "
                            "tables are then compared once.",
                            found ? "Drop it, then: " : "In that database: ", quote_text(slot_)));
  }
  if (!found && facts[5] != "t") {
    throw Error("the server has no replication slot left",
                "Drop one that is not used, or raise max_replication_slots.");
  }
}

TextTable LogSetup::members(const Followed& table) {
  return connection_.fetch(
      fmt::format(fmt::runtime(partition_tree), table.table.identity) +
      fmt::format(members_query, fmt::arg("is_on_workers", is_on_workers),
                  fmt::arg("key", "array[" + join(table.key, ", ", quote_text) + "]::text[]"),
                  fmt::arg("publication", quote_text(publication_))));
}

void LogSetup::check_table(const Followed& table) {
  const TextTable all = members(table);
  for (const TextRow& member : all) {
    if (member[IsLogged] != "t") {
      throw Error(text_at(member, Name) +
                      " is unlogged, foreign or distributed, so the log has none of its changes",
                  "Give it changes: auto.");
    }
    if (member[Unsendable]) {
      throw Error("the log cannot send column " + text_at(member, Unsendable) +
                      ", as a part of its type has no binary form",
                  "Give it changes: trigger or auto.");
    }
    if (owns_publication_ && member[IsOurs] != "t" &&
        (member[IsListed] != "t" || member[IdentifiesRows] != "t")) {
      throw Error("only its owner can publish " + text_at(member, Name),
                  "Make this user a member of the owner's role. Or have the owner create a "
                  "publication, and name it as the source's publication.");
    }
  }
  if (!owns_publication_ && !all.empty()) {
    check_published(table, all);
  }
}

void LogSetup::check_published(const Followed& table, const TextTable& members) {
  const TextTable listed = connection_.fetch(
      fmt::format(published_query, quote_text(publication_), table.table.identity,
                  join(members, ", ", [](const TextRow& member) { return text_at(member, Id); })));
  if (listed.size() != members.size() && std::ranges::none_of(listed, [&](const TextRow& row) {
        return row[0] == table.table.identity;
      })) {
    throw Error("it is not in the publication " + publication_,
                fmt::format("As its owner, once the table has a primary key or replica identity "
                            "full: alter publication {} add table {}",
                            quote_name(publication_), sql_name(table.table.name)));
  }
  if (std::ranges::any_of(listed, [](const TextRow& row) { return row[1].has_value(); })) {
    throw Error("the publication " + publication_ + " leaves out some of its rows",
                "Publish the whole table, and choose rows with where.");
  }
}

void LogSetup::prepare(const std::vector<TableName>& kept) {
  std::optional<Slot> found = slot();
  const bool makes_publication = owns_publication_ && !has_publication();
  // A slot cannot get past a change that was made while its publication was not there.
  if (found && owns_slot_ && (found->lost || makes_publication)) {
    drop_slot(slot_);
    found.reset();
  }
  if (makes_publication) {
    connection_.execute(fmt::format("create publication {0}; comment on publication {0} is {1}",
                                    quote_name(publication_), quote_text(comment_start)));
    if (found) {
      connection_.execute(fmt::format(
          "select pg_replication_slot_advance({}, pg_current_wal_flush_lsn())", quote_text(slot_)));
    }
  }
  slot_is_new_ = !found;
  if (!found) {
    connection_.execute(fmt::format("select pg_create_logical_replication_slot({}, 'pgoutput')",
                                    quote_text(slot_)));
  }
  if (owns_publication_) {
    unpublish(publication_,
              fmt::format("coalesce(pg_partition_root(c.oid), c.oid) not in (select k.oid from "
                          "pg_class k join pg_namespace n on n.oid = k.relnamespace where "
                          "(nspname, k.relname) in ({}))",
                          join(kept, ", ", [](const TableName& name) {
                            return fmt::format("({}, {})", quote_text(name.schema),
                                               quote_text(name.name));
                          })));
  }
}

void LogSetup::publish(const Followed& table) {
  const auto is_ready = [](const TextRow& member) {
    return member[IsListed] == "t" && member[IdentifiesRows] == "t";
  };
  // With a new slot, the lock also waits out a writer whose commit is logged but not yet visible.
  if (!owns_publication_ || (!slot_is_new_ && std::ranges::all_of(members(table), is_ready))) {
    return;
  }
  between_writers(connection_, cancellation_, sql_name(table.table.name), [&] {
    const std::string publication = quote_name(publication_);
    for (const TextRow& member : members(table)) {
      if (member[IdentifiesRows] != "t") {
        const TextRow comment = connection_.fetch(
            "select obj_description(oid, 'pg_publication') from pg_publication where pubname = " +
            quote_text(publication_))[0];
        connection_.execute(
            fmt::format("alter table {} replica identity full; comment on publication {} is {}",
                        text_at(member, Name), publication,
                        quote_text(fmt::format("{} {}:{}", text_at(comment, 0), text_at(member, Id),
                                               text_at(member, Identity)))));
      }
      if (member[IsListed] != "t") {
        connection_.execute(fmt::format("alter publication {} add table only {}", publication,
                                        text_at(member, Name)));
      }
    }
  });
}

std::vector<std::string> LogSetup::unpublish(const std::string& publication,
                                             const std::string& condition) {
  std::vector<std::string> lines;
  for (const TextRow& row :
       connection_.fetch(fmt::format(unpublish_query, quote_text(publication), condition))) {
    const std::string drop = fmt::format("alter publication {} drop table only {}",
                                         quote_name(publication), text_at(row, 0));
    if (row[1] != "d" && row[1] != "n") {
      connection_.execute(
          fmt::format("set local lock_timeout = '{}s'; {}", lock_wait().count(), drop));
      continue;
    }
    const std::string identity = row[1] == "d" ? "default" : "nothing";
    between_writers(connection_, cancellation_, text_at(row, 0), [&] {
      connection_.execute(
          fmt::format("{}; alter table {} replica identity {}", drop, text_at(row, 0), identity));
    });
    lines.push_back(
        fmt::format("set the replica identity of {} back to {}", text_at(row, 0), identity));
  }
  return lines;
}

void LogSetup::drop_slot(const std::string& slot) {
  const auto deadline = std::chrono::steady_clock::now() + lock_wait();
  for (;; cancellation_.sleep(std::chrono::milliseconds(50))) {
    try {
      connection_.execute("select pg_drop_replication_slot(" + quote_text(slot) + ")");
      return;
    } catch (Error& error) {
      error.hint = error.code == "55006" ? "Stop martsync serve first." : error.hint;
      if (error.code != "55006" || std::chrono::steady_clock::now() >= deadline) {
        throw;
      }
    }
  }
}

std::vector<std::string> LogSetup::remove(bool every_project) {
  const auto ours = [&](const char* column, bool owned, const std::string& name) {
    if (every_project) {
      return fmt::format("{} ~ '^martsync_[0-9a-f]{{8}}(_\\d+)?$'", column);
    }
    return owned ? fmt::format("{} = {}", column, quote_text(name)) : "false";
  };
  std::vector<std::string> lines;
  for (const TextRow& slot : connection_.fetch(
           "select slot_name from pg_replication_slots where database = current_database() and " +
           ours("slot_name", owns_slot_, slot_))) {
    drop_slot(text_at(slot, 0));
    lines.push_back("dropped the slot " + text_at(slot, 0));
  }
  for (const TextRow& publication :
       connection_.fetch("select pubname from pg_publication where " +
                         ours("pubname", owns_publication_, publication_))) {
    std::ranges::move(unpublish(text_at(publication, 0), "true"), std::back_inserter(lines));
    connection_.execute("drop publication " + quote_name(text_at(publication, 0)));
    lines.push_back("dropped the publication " + text_at(publication, 0));
  }
  return lines;
}

}  // namespace martsync::postgres
