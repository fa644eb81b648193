#include "connectors/postgres/lock.h"

#include <fmt/format.h>
#include <xxhash.h>

#include "data/sql_text.h"
#include "data/tuning.h"

namespace martsync::postgres {
namespace {

std::string holder_of(PostgresSession& session, const TableName& table) {
  const TextTable holders = session.fetch(fmt::format(
      R"(select format('%s (user %s, backend %s%s)', application_name, usename, pid,
  ', since ' || date_trunc('second', backend_start))
from pg_locks join pg_stat_activity using (pid)
where locktype = 'advisory' and granted and database = datid and datname = current_database()
  and objsubid = 1 and classid::bigint << 32 | objid::bigint = {})",
      lock_number(table)));
  return holders.empty() ? "another run" : holders[0][0].value_or("");
}

}  // namespace

/// Every release must give the same number, or two of them could write one table at once.
std::uint64_t lock_number(const TableName& table) {
  const std::string name = "martsync " + quote_name(table.schema) + quote_name(table.name);
  return XXH64(name.data(), name.size(), 0) >> 1;
}

void lock_tables(PostgresSession& session, const std::vector<TableName>& tables,
                 const Cancellation& cancellation) {
  const std::string try_all = fmt::format(
      "select place - 1 from unnest('{{{}}}'::bigint[]) with ordinality n(number, place) "
      "where not pg_try_advisory_lock(number) limit 1",
      join(tables, ",", [](const TableName& table) { return std::to_string(lock_number(table)); }));
  const auto deadline = std::chrono::steady_clock::now() + lock_wait();
  for (TextTable taken; !(taken = session.fetch(try_all)).empty();
       cancellation.sleep(std::chrono::milliseconds(100))) {
    // To wait while holding some could leave two runs waiting for each other.
    session.execute("select pg_advisory_unlock_all()");
    if (std::chrono::steady_clock::now() >= deadline) {
      const TableName& table = tables.at(std::stoul(taken[0][0].value_or("")));
      Error error(fmt::format("{} is locked by {}", table.text(), holder_of(session, table)),
                  "Nothing was changed. Run again when that run has ended.");
      error.code = "locked";
      throw error;
    }
  }
}

std::string scratch_prefix(const TableName& target) {
  return fmt::format("martsync_{}_", lock_number(target));
}

void drop_leftovers(PostgresSession& session, const std::string& staging) {
  const TextTable leftovers = session.fetch(fmt::format(
      R"(select oid::regclass from pg_class where relnamespace = {}::regnamespace and relkind = 'r'
  and case when relname ~ '^martsync_\d+_[0-9a-f]+_\d+$' and pg_has_role(relowner, 'usage')
      then pg_try_advisory_xact_lock(split_part(relname, '_', 2)::bigint) end)",
      quote_text(quote_name(staging))));
  for (const TextRow& table : leftovers) {
    session.execute("drop table if exists " + table[0].value_or(""));
  }
}

}  // namespace martsync::postgres
