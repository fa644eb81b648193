#include "connectors/sqlserver/server.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <sstream>

#include "data/sql_text.h"
#include "data/tuning.h"

namespace martsync::sqlserver {
namespace {

constexpr SQLINTEGER enable_bulk_copy = 1219;  // SQL_COPT_SS_BCP, in both drivers.

constexpr const char* session_settings =
    "set quoted_identifier on; set ansi_nulls on; set ansi_padding on; set ansi_warnings on; "
    "set arithabort on; set concat_null_yields_null on; set numeric_roundabort off; "
    "set ansi_null_dflt_on on; set nocount off; set implicit_transactions off; set xact_abort off; "
    "set textsize 2147483647; "
    "set transaction isolation level read committed; set lock_timeout {}";

struct Meaning {
  SQLINTEGER number;
  bool can_pass;
  std::string_view hint;
};

constexpr std::string_view check_rights = "martsync check lists the rights that are missing.";
constexpr std::string_view disk_full = "Nothing was lost. Make room on the server and run again.";
constexpr std::string_view in_the_way =
    "A view, index or constraint depends on it. Drop that, run again, and create it anew.";
constexpr std::array<Meaning, 24> meanings{{
    {229, false, check_rights},
    {230, false, check_rights},
    {262, false, check_rights},
    {601, true, ""},
    {911, false, "Check the database's name in the URL."},
    {1105, false, disk_full},
    {1205, true, ""},  // A deadlock.
    {1222, true, "Another session holds a lock on it; sys.dm_tran_locks shows which."},
    {3726, false, in_the_way},
    {3961, true, "Its definition changed while it was being read."},
    {4060, false, "Check the database's name in the URL, and that the login has a user there."},
    {5074, false, in_the_way},
    {9002, false, disk_full},
    {18456, false, "Check the user and the password in the URL."},
    // Azure SQL: a database that is being moved or resumed, or is at a limit.
    {4221, true, ""},
    {10928, true, ""},
    {10929, true, ""},
    {40197, true, ""},
    {40501, true, ""},
    {40613, true, ""},
    {49918, true, ""},
    {49919, true, ""},
    {49920, true, ""},
    {40615, false, "Add this machine's address to the server's firewall rules."},
}};

void explain(Error& error, SQLINTEGER number) {
  if (number > 0 && !error.code.contains('/')) {
    error.code += fmt::format("/{}", number);
  }
  if (const auto* found = std::ranges::find(meanings, number, &Meaning::number);
      found != meanings.end()) {
    error.retry = found->can_pass ? Error::Retry::Later : Error::Retry::Never;
    error.hint = found->hint;
    error.quotes_values = false;
    error.spreads = error.spreads || found->hint == disk_full;
  }
}

/// FreeTDS takes its configuration file from the environment, which is one for the process. So this
/// is too: a file in memory, which holds our section during a login and the user's own otherwise.
class FreetdsFile {
 public:
  static FreetdsFile& instance() {
    static FreetdsFile file;
    return file;
  }

  std::unique_ptr<odbc::Connection> connect(const std::string& section,
                                            const odbc::ConnectionOptions& options) {
    const std::scoped_lock lock(mutex_);
    hold(section);
    try {
      auto connection = std::make_unique<odbc::Connection>(options);
      hold(users_own_);
      return connection;
    } catch (const Error&) {
      hold(users_own_);
      throw;
    }
  }

 private:
  FreetdsFile()
      : path_(fmt::format("/proc/self/fd/{}", memfd_create("freetds.conf", MFD_CLOEXEC))) {
    std::ostringstream own;
    own << std::ifstream(environment_text("FREETDSCONF")).rdbuf();
    users_own_ = own.str();
    setenv("FREETDSCONF", path_.c_str(), 1);
  }

  void hold(const std::string& text) const {
    if (!(std::ofstream(path_) << text << std::flush)) {
      throw Error("cannot write FreeTDS's settings to " + path_,
                  "Mount /proc, or install Microsoft's ODBC driver.");
    }
  }

  std::mutex mutex_;
  std::string path_;
  std::string users_own_;
};

/// Neither driver has a code for a certificate that it rejects, and FreeTDS has no words either.
void explain_handshake(Error& error, const Login& login) {
  const auto says = [&](const char* words) {
    return error.message.find(words, login.shown.size() + sizeof "cannot connect to") !=
           std::string::npos;
  };
  const bool checks = login.freetds_section.contains("encryption = require");
  if (says("certificate") || says("Encryption not supported") ||
      (checks && says(": Unable to connect to data source; Adaptive Server connection failed"))) {
    error.hint =
        "The connection must be encrypted, with a certificate that this machine trusts. Add "
        "?servercertificate=FILE to the URL to trust the server's own, ?trustservercertificate=yes "
        "to skip the check, or ?encrypt=no.";
    error.retry = Error::Retry::Never;
  }
}

}  // namespace

Server::Server(const Url& url, const Cancellation& stop, std::chrono::seconds limit)
    : login(Login::from(url, odbc::installed_drivers())), cancellation(stop), timeout(limit) {}

std::unique_ptr<odbc::Connection> Server::connect(const Cancellation& stop) const {
  const odbc::ConnectionOptions options{
      .text = login.connection_string,
      .shown = login.shown,
      .secrets = {login.password},
      .cancellation = stop,
      .login_timeout = timeout.count() > 0 ? timeout : std::chrono::seconds(30),
      .timeout = timeout,
      .wide_login = true,
      .attributes = {{enable_bulk_copy, 1}},
      .explain = explain};
  std::unique_ptr<odbc::Connection> connection;
  try {
    connection = login.is_freetds ? FreetdsFile::instance().connect(login.freetds_section, options)
                                  : std::make_unique<odbc::Connection>(options);
  } catch (Error& error) {
    explain_handshake(error, login);
    throw;
  }
  connection->execute(
      fmt::format(session_settings, std::chrono::milliseconds(lock_wait()).count()));
  return connection;
}

Facts Facts::ask(odbc::Connection& connection) {
  const TextRow row = connection
                          .fetch(R"(
select cast(serverproperty('Babelfish') as int), snapshot_isolation_state, is_read_committed_snapshot_on,
  cast(databasepropertyex(name, 'Updateability') as nvarchar(30)), name, schema_name(), @@servername,
  cast(serverproperty('ProductVersion') as nvarchar(30)), cast(serverproperty('EngineEdition') as int),
  suser_name(), case when N'a' = N'A' then 1 else 0 end
from sys.databases where name = db_name())")
                          .at(0);
  const auto text = [&](std::size_t index) { return row.at(index).value_or(""); };
  Facts facts{.is_babelfish = row[0] == "1",
              .has_snapshots = row[0] == "1" || row[1] == "1",
              .has_statement_snapshots = row[2] == "1",
              .is_read_only = row[3] == "READ_ONLY",
              .folds_case = row[10] == "1",
              .database = text(4),
              .default_schema = row[5].value_or("dbo"),
              .identity = "sqlserver " + text(6) + " " + text(4)};
  // Azure's editions, from 5 on, give version 12 whatever they can do.
  constexpr int sql_server_2016 = 13;
  const bool is_azure = std::stoi(text(8)) >= 5;
  const char* product = facts.is_babelfish ? "Babelfish" : is_azure ? "Azure SQL" : "SQL Server";
  facts.description = fmt::format("{} {} as {}, through {}", product, text(7), text(9),
                                  connection.info_text(SQL_DRIVER_NAME));
  if (facts.is_babelfish) {
    facts.identity +=
        " " + connection.fetch_value("select cast(pg_catalog.pg_postmaster_start_time() as text)");
  } else if (!is_azure && std::stoi(text(7)) < sql_server_2016) {
    throw Error(connection.options().shown + " is " + facts.description +
                    "; martsync needs SQL Server 2016 or later",
                "An older one can still be a source, through an odbc: URL.");
  }
  return facts;
}

std::string literal(const std::string& text) {
  // T-SQL drops a backslash and the line break after it, even between quotes.
  std::string sql = "N" + quote_text(text);
  for (std::size_t at = 0; (at = sql.find('\\', at)) != std::string::npos; ++at) {
    if (sql[at + 1] == '\n' || sql[at + 1] == '\r') {
      sql.insert(at + 1, "' + cast(N'' as nvarchar(max)) + N'");
    }
  }
  return sql;
}

std::size_t commits_in(const std::string& sql) {
  const std::string lower = lower_case(sql);
  std::size_t count = 0;
  for (std::size_t at = 0; (at = lower.find("commit", at)) != std::string::npos; ++at) {
    ++count;
  }
  return count;
}

std::string bracketed(const std::string& name) {
  std::string sql = "[";
  for (const char c : name) {
    sql.append(c == ']' ? 2 : 1, c);
  }
  return sql + "]";
}

std::string table_sql(const TableName& name) {
  return (name.database.empty() ? "" : quote_name(name.database) + ".") + quote_name(name.schema) +
         "." + quote_name(name.name);
}

}  // namespace martsync::sqlserver
