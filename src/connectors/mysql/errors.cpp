#include "connectors/mysql/errors.h"

#include <algorithm>
#include <array>

namespace martsync::mysql {
namespace {

enum class Outlook : std::uint8_t { Lasts, Passes, EndsConnection };

struct Meaning {
  unsigned number;
  Outlook outlook;
  const char* hint = "";
};

constexpr const char* check_address =
    "Check the host and the port in the URL, and that the server is running.";
constexpr const char* grant_select = "The user needs the right SELECT on it.";
constexpr const char* fewer_connections =
    "Lower connections in the project file, or raise the server's limit.";

/// The errors whose messages quote names at most. Any other may quote a value.
constexpr std::array<Meaning, 30> meanings{{
    {1040, Outlook::Passes, fewer_connections},
    {1044, Outlook::Lasts, "Check the database's name in the URL, and the user's rights on it."},
    {1045, Outlook::Lasts, "Check the user and the password in the URL."},
    {1049, Outlook::Lasts, "Check the database's name in the URL."},
    {1053, Outlook::EndsConnection},  // The server is shutting down.
    {1054, Outlook::Lasts},           // No such column.
    {1064, Outlook::Lasts},           // Bad syntax.
    {1142, Outlook::Lasts, grant_select},
    {1143, Outlook::Lasts, grant_select},
    {1146, Outlook::Lasts},  // No such table.
    {1203, Outlook::Passes, fewer_connections},
    {1205, Outlook::Passes, "Another session holds a lock on it; SHOW PROCESSLIST shows which."},
    {1213, Outlook::Passes},  // A deadlock.
    {1226, Outlook::Passes, fewer_connections},
    {1227, Outlook::Lasts},   // A right on the server is missing.
    {1236, Outlook::Lasts},   // The binary log cannot be read from there.
    {1305, Outlook::Lasts},   // No such function.
    {1317, Outlook::Passes},  // KILL QUERY.
    {1356, Outlook::Lasts},   // A view that no longer works.
    {1412, Outlook::Passes},  // The table was rebuilt after the snapshot began.
    {1419, Outlook::Lasts,
     "With the binary log on, triggers need log_bin_trust_function_creators = 1. Or use changes: "
     "log."},
    {1927, Outlook::EndsConnection},  // KILL.
    {1969, Outlook::Passes},          // max_statement_time.
    {2002, Outlook::EndsConnection, check_address},
    {2003, Outlook::EndsConnection, check_address},
    {2005, Outlook::Lasts, "Check the host's name in the URL."},
    {2006, Outlook::EndsConnection},
    {2013, Outlook::EndsConnection},
    {2026, Outlook::Lasts, "Check sslmode and sslrootcert in the URL."},
    {3159, Outlook::Lasts, "The server takes only TLS; check sslmode in the URL."},
}};

Error explained(unsigned number, const std::string& message) {
  Error error(message);
  error.code = std::to_string(number);
  const auto* meaning = std::ranges::find(meanings, number, &Meaning::number);
  error.quotes_values = meaning == meanings.end();
  if (meaning != meanings.end()) {
    error.hint = meaning->hint;
    error.retry = meaning->outlook == Outlook::Lasts ? Error::Retry::Never : Error::Retry::Later;
    error.spreads = meaning->outlook == Outlook::EndsConnection;
  }
  return error;
}

}  // namespace

Error statement_error(unsigned number, const std::string& message, const std::string& server) {
  Error error = explained(number, message);
  // The client library's numbers; it reports a connection that broke under TLS as a fault of TLS.
  if (error.spreads || (number >= 2000 && number < 3000)) {
    error = Error("lost the connection to " + server + ": " + message);
    error.code = "08006";
    error.retry = Error::Retry::Later;
    error.spreads = true;
  }
  return error;
}

Error connection_error(unsigned number, const std::string& message, const std::string& server) {
  Error error = explained(number, "cannot connect to " + server + ": " + message);
  error.quotes_values = false;
  error.spreads = true;
  return error;
}

}  // namespace martsync::mysql
