#include "connectors/postgres/errors.h"

#include <algorithm>
#include <array>

#include "connectors/sqlstate.h"

namespace martsync::postgres {
namespace {

constexpr std::array<SqlstateMeaning, 9> meanings{{
    {"28", false, "Check the user and the password in the URL, and the server's pg_hba.conf."},
    {"3D000", false, "Check the database's name in the URL."},
    {"42501", false, "martsync check lists the rights that are missing."},
    {"53100", false, "The server's disk is full. Nothing was lost. Free some space and run again."},
    {"53200", false, "Raise the server's max_locks_per_transaction, or sync fewer tables at once."},
    {"53300", true, "Lower connections in the project file, or raise the server's limit."},
    {"55006", true, ""},  // A slot that is in use.
    {"55P03", true, "Another session holds a lock on it; pg_locks shows which."},
    {"72000", true, ""},  // Snapshot too old.
}};

void explain(Error& error) {
  explain_sqlstate(error, meanings);
  error.spreads =
      error.code.starts_with("08") || error.code.starts_with("57P") || error.code == "53100";
}

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

std::string field(const PGresult* result, int code) {
  const char* text = PQresultErrorField(result, code);
  return text == nullptr ? "" : text;
}

}  // namespace

Error statement_error(const PGresult* result, const Url& url) {
  const std::string code = field(result, PG_DIAG_SQLSTATE);
  if (code.empty()) {
    return lost_connection(PQresultErrorMessage(result), url);
  }
  Error error(field(result, PG_DIAG_MESSAGE_PRIMARY));
  if (const std::string detail = field(result, PG_DIAG_MESSAGE_DETAIL); !detail.empty()) {
    error.message += " (" + first_line(detail) + ")";
  }
  error.code = code;
  error.hint = field(result, PG_DIAG_MESSAGE_HINT);
  // Bad data, broken constraints, oversized index rows and whatever a function raises.
  error.quotes_values = code.starts_with("22") || code.starts_with("23") ||
                        code.starts_with("54") || code.starts_with("P0") || code.starts_with("38");
  explain(error);
  return error;
}

Error connection_error(const std::string& message, const Url& url) {
  constexpr std::string_view fatal = "FATAL:  ";
  constexpr std::size_t code_length = 5;
  Error error("cannot connect to " + url.shown + ": ");
  const std::size_t reply = message.find(fatal);
  const std::string said =
      reply == std::string::npos ? "" : first_line(message.substr(reply + fatal.size()));
  if (said.size() > code_length + 2 && said[code_length] == ':') {
    error.code = said.substr(0, code_length);
    error.message += said.substr(code_length + 2);
    explain(error);
    error.spreads = true;
    return error;
  }
  error.spreads = true;
  const std::string line = first_line(message);
  const std::size_t cause = line.find("failed: ");
  error.message += cause == std::string::npos ? line : line.substr(cause + sizeof "failed:");
  const auto says = [&](std::string_view words) { return line.contains(words); };
  if (says("no password supplied")) {
    error.hint = "Put the password in the URL, as ${VAR} in a project file.";
  } else if (says("could not translate host name")) {
    error.hint = "Check the host's name in the URL.";
    error.retry = says("Temporary") ? Error::Retry::Later : Error::Retry::Never;
  } else if (cause != std::string::npos && !says("certificate") && !says("SSL was required")) {
    error.hint = "Check the host and the port in the URL, and that the server is running.";
    error.retry = Error::Retry::Later;
  }
  return error;
}

Error lost_connection(const std::string& why, const Url& url) {
  Error error("lost the connection to " + url.shown + ": " + first_line(why));
  error.code = "08006";
  explain(error);
  return error;
}

}  // namespace martsync::postgres
