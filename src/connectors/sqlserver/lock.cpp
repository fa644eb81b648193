#include "connectors/sqlserver/lock.h"

#include <fmt/format.h>
#include <xxhash.h>

#include "data/sql_text.h"
#include "data/tuning.h"

namespace martsync::sqlserver {
namespace {

constexpr std::size_t lock_name_length = 25;

/// Every release must give the same name, or two of them could write one table at once.
std::string lock_name(const Dialect& dialect, const TableName& table) {
  const std::string name =
      quote_name(dialect.folded(table.schema)) + quote_name(dialect.folded(table.name));
  return fmt::format("martsync_{:016x}", XXH64(name.data(), name.size(), 0));
}

/// Babelfish's application locks are shared by all its databases, and a session that is refused one
/// five times brings the server down. So there they are PostgreSQL's advisory locks, which have
/// numbers.
std::string advisory_number(const Facts& facts, const std::string& name) {
  const std::string text = lower_case(facts.database) + " " + name;
  return fmt::format("cast({} as bigint)", XXH64(text.data(), text.size(), 0) >> 1);
}

bool get_application_lock(odbc::Connection& connection, const std::string& name, const char* owner,
                          std::int64_t milliseconds) {
  return std::stoi(connection.fetch_value(
             fmt::format("declare @result int; exec @result = sp_getapplock @Resource = {}, "
                         "@LockMode = 'Exclusive', "
                         "@LockOwner = '{}', @LockTimeout = {}; select @result",
                         literal(name), owner, milliseconds))) >= 0;
}

bool try_lock(odbc::Connection& connection, const Facts& facts, const std::string& name) {
  return facts.is_babelfish
             ? connection.fetch_value("select cast(pg_catalog.pg_try_advisory_lock(" +
                                      advisory_number(facts, name) + ") as int)") == "1"
             : get_application_lock(connection, name, "Session", 0);
}

void unlock(odbc::Connection& connection, const Facts& facts, const std::string& name) {
  connection.fetch(facts.is_babelfish ? "select cast(pg_catalog.pg_advisory_unlock(" +
                                            advisory_number(facts, name) + ") as int)"
                                      : "exec sp_releaseapplock @Resource = " + literal(name) +
                                            ", @LockOwner = 'Session'");
}

/// Without VIEW SERVER STATE, a login sees no session but its own.
std::string holder_of(odbc::Connection& connection, const Facts& facts, const std::string& name) {
  const std::string holds =
      facts.is_babelfish
          ? "select pid from pg_catalog.pg_locks where cast(granted as int) = 1 and cast(objid as "
            "bigint) = " +
                advisory_number(facts, name) + " % cast(4294967296 as bigint)"
          : fmt::format(
                "select request_session_id from sys.dm_tran_locks where resource_type = "
                "'APPLICATION' and "
                "resource_database_id = db_id() and request_status = 'GRANT' and "
                "charindex({}, resource_description) > 0",
                literal(name));
  try {
    const TextTable holders = connection.fetch(
        "select host_process_id, host_name, login_name, session_id, convert(varchar(19), "
        "login_time, 120) "
        "from sys.dm_exec_sessions where session_id <> @@spid and database_id = db_id() and "
        "session_id in (" +
        holds + ")");
    if (holders.size() == 1) {
      const auto text = [&](std::size_t index) { return holders[0][index].value_or(""); };
      return fmt::format("martsync {} on {} (user {}, session {}, since {})", text(0), text(1),
                         text(2), text(3), text(4));
    }
  } catch (const Error& error) {
    if (error.spreads) {
      throw;
    }
  }
  return "another run";
}

}  // namespace

void lock_tables(odbc::Connection& connection, const Shared& shared,
                 const std::vector<TableName>& tables) {
  const auto deadline = std::chrono::steady_clock::now() + lock_wait();
  const auto name = [&](std::size_t index) { return lock_name(shared.dialect, tables[index]); };
  for (std::size_t held = 0; held < tables.size();) {
    if (try_lock(connection, shared.facts, name(held))) {
      ++held;
      continue;
    }
    const std::size_t taken = held;
    // To wait while holding some could leave two runs waiting for each other.
    while (held > 0) {
      unlock(connection, shared.facts, name(--held));
    }
    if (std::chrono::steady_clock::now() >= deadline) {
      Error error(fmt::format("{} is locked by {}", tables[taken].text(),
                              holder_of(connection, shared.facts, name(taken))),
                  "Nothing was changed. Run again when that run has ended.");
      error.code = "locked";
      throw Error(error);
    }
    shared.server.cancellation.sleep(std::chrono::milliseconds(100));
  }
}

std::string lock_for_transaction(const Shared& shared, const TableName& table) {
  const std::string name = lock_name(shared.dialect, table);
  return shared.facts.is_babelfish
             ? "declare @martsync_lock varchar(1) = cast(pg_catalog.pg_advisory_xact_lock(" +
                   advisory_number(shared.facts, name) + ") as text)"
             : "declare @martsync_lock int; exec @martsync_lock = sp_getapplock @Resource = " +
                   literal(name) +
                   ", @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = -1; "
                   "if @martsync_lock < 0 throw 50000, 'martsync could not lock the table', 1";
}

void lock_set_up(odbc::Connection& connection, const Facts& facts) {
  if (facts.is_babelfish) {
    connection.fetch("select cast(pg_catalog.pg_advisory_xact_lock(" +
                     advisory_number(facts, "martsync") + ") as text)");
  } else if (!get_application_lock(connection, "martsync", "Transaction",
                                   std::chrono::milliseconds(lock_wait()).count())) {
    Error error("another run is setting up the warehouse");
    error.retry = Error::Retry::Later;
    throw Error(error);
  }
}

std::string scratch_prefix(const Dialect& dialect, const TableName& target) {
  return lock_name(dialect, target) + "_";
}

void drop_leftovers(odbc::Connection& connection, const Facts& facts, const std::string& database) {
  // The last two parts of a name are the run's number and the table's.
  const std::string query = fmt::format(
      "select s.name, t.name from {0}sys.tables t join {0}sys.schemas s on s.schema_id = "
      "t.schema_id "
      "where t.name like 'martsync!_{1}!_{2}!_%' escape '!'",
      database.empty() ? "" : quote_name(database) + ".", std::string(16, '_'),
      std::string(8, '_'));
  for (const TextRow& row : connection.fetch(query)) {
    const TableName table{row[0].value_or(""), row[1].value_or(""), database};
    const std::string lock = table.name.substr(0, lock_name_length);
    const bool is_ours =
        table.name.find_first_not_of("0123456789abcdef_", sizeof "martsync") == std::string::npos;
    if (is_ours && try_lock(connection, facts, lock)) {
      connection.execute("drop table if exists " + table_sql(table));
      unlock(connection, facts, lock);
    }
  }
}

}  // namespace martsync::sqlserver
