#include "connectors/sqlserver/login.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "data/connection_string.h"
#include "data/names.h"
#include "data/server_url.h"
#include "martsync/error.h"

namespace martsync::sqlserver {
namespace {

/// The URL's parts, unescaped. Each parameter is taken once; those left over go to the driver.
struct Parts {
  explicit Parts(const ServerUrl& url)
      : user(url_unescaped(url.user)),
        password(url_unescaped(url.password.value_or(""))),
        database(url_unescaped(url.database)) {
    const std::size_t colon = url.hosts.ends_with(']') ? std::string::npos : url.hosts.rfind(':');
    host = url_unescaped(url.hosts.substr(0, colon));
    port = colon == std::string::npos ? "" : url.hosts.substr(colon + 1);
    if (host.starts_with('[')) {
      host = host.substr(1, host.size() - 2);
    }
    if (const std::size_t slash = host.find('\\'); slash != std::string::npos) {
      instance = host.substr(slash + 1);
      host.resize(slash);
    }
    for (const ServerUrl::Parameter& parameter : url.parameters) {
      parameters[parameter.name] = url_unescaped(parameter.value);
    }
  }

  std::string take(const std::string& name, const std::string& otherwise = "") {
    const auto node = parameters.extract(name);
    return node ? node.mapped() : otherwise;
  }

  bool take_flag(const std::string& name, bool otherwise) {
    const std::string value = lower_case(take(name, otherwise ? "yes" : "no"));
    if (value != "yes" && value != "true" && value != "no" && value != "false") {
      throw Error::usage("the URL's " + name + " must be yes or no");
    }
    return value == "yes" || value == "true";
  }

  std::string user;
  std::string password;
  std::string database;
  std::string host;
  std::string port;
  std::string instance;
  std::map<std::string, std::string> parameters;
};

bool names_freetds(const std::string& driver) { return lower_case(driver).contains("tds"); }

/// The newest of Microsoft's, whose names differ only in a two-digit number, or else FreeTDS.
std::string choose_driver(std::vector<std::string> installed) {
  std::ranges::sort(installed, std::greater());
  auto found = std::ranges::find_if(installed, [](const std::string& name) {
    return name.starts_with("ODBC Driver ") && name.ends_with(" for SQL Server");
  });
  found = found == installed.end() ? std::ranges::find_if(installed, names_freetds) : found;
  if (found == installed.end()) {
    throw Error("no ODBC driver for SQL Server is installed",
                "Install Microsoft's msodbcsql18, or FreeTDS (the Debian package tdsodbc).");
  }
  return *found;
}

void write_for_microsoft(Parts& parts, Login& login, ConnectionString text) {
  const auto add = [&](const std::string& name, const std::string& value) {
    if (!value.empty()) {
      text.settings.push_back({name, value});
    }
  };
  add("Server", "tcp:" + parts.host + (parts.instance.empty() ? "" : "\\" + parts.instance) +
                    (parts.port.empty() ? "" : "," + parts.port));
  add("Encrypt", parts.take("encrypt", "yes"));
  add("TrustServerCertificate", parts.take_flag("trustservercertificate", false) ? "yes" : "no");
  // A connection that the driver quietly makes anew would have lost its locks and its snapshot.
  add("ConnectRetryCount", "0");
  add("Database", parts.database);
  add("UID", parts.user);
  add("PWD", parts.password);
  for (const auto& [name, value] : parts.parameters) {
    add(name, value);
  }
  login.connection_string = text.text();
}

void write_for_freetds(Parts& parts, Login& login, const std::string& driver) {
  if (lower_case(parts.parameters["encrypt"]) == "strict" ||
      parts.parameters.contains("authentication") ||
      parts.parameters.contains("hostnameincertificate")) {
    throw Error("FreeTDS does not have authentication=, hostnameincertificate= or encrypt=strict",
                "Install Microsoft's ODBC driver, msodbcsql18.");
  }
  std::erase_if(parts.parameters, [](const auto& parameter) { return parameter.second.empty(); });
  const bool encrypts = parts.take_flag("encrypt", true);
  const bool trusts = parts.take_flag("trustservercertificate", false);
  const std::string authority = parts.take("servercertificate", "system");
  if ((parts.host + parts.instance + authority).find_first_of("\n\r[];#") != std::string::npos) {
    throw Error::usage(
        "the URL's host, instance or certificate has a character that FreeTDS cannot take");
  }
  // The section's name is sent as the server's, which is what Azure's gateways go by.
  login.freetds_section = fmt::format("[{0}]\nhost = {0}\n", parts.host);
  login.freetds_section += parts.instance.empty() || !parts.port.empty()
                               ? "port = " + (parts.port.empty() ? "1433" : parts.port) + "\n"
                               : "instance = " + parts.instance + "\n";
  login.freetds_section += encrypts ? "encryption = require\n" : "encryption = request\n";
  if (encrypts && !trusts) {
    login.freetds_section += "ca file = " + authority + "\ncheck certificate hostname = yes\n";
  }

  // FreeTDS ends a value in braces at the first `};`, and does not undouble a brace.
  login.connection_string =
      "Driver=" + driver + ";Servername=" + parts.host +
      ";TDS_Version=7.4;ClientCharset=UTF-8;TextSize=2147483647;PacketSize=32767;APP=martsync;";
  parts.parameters.insert(
      {{"database", parts.database}, {"uid", parts.user}, {"pwd", parts.password}});
  for (const auto& [name, value] : parts.parameters) {
    if (value.contains("};")) {
      throw Error("FreeTDS cannot take a value with }; in it, as the URL's " + name + " has",
                  "Install Microsoft's ODBC driver, msodbcsql18.");
    }
    login.connection_string += value.empty() ? "" : name + "={" + value + "};";
  }
}

}  // namespace

Login Login::from(const Url& url, const std::vector<std::string>& installed) {
  Parts parts(ServerUrl::parse(url.address));
  if (parts.host.empty() || parts.host.contains(',')) {
    throw Error::usage(url.shown + " must name one host",
                       "Write sqlserver://USER:PASSWORD@HOST:PORT/DATABASE.");
  }
  parts.instance = parts.take("instance", parts.instance);
  parts.password = parts.take("password", parts.password);
  const std::string fractions = parts.take("fractions", "7");
  if (fractions != "6" && fractions != "7") {
    throw Error::usage("the URL's fractions must be 6 or 7");
  }
  Login login{.shown = url.shown, .password = parts.password};
  login.drops_seventh_digit = fractions == "6";
  login.bulk_copy = parts.take_flag("bulk", true);
  if (parts.take_flag("trusted_connection",
                      parts.user.empty() && !parts.parameters.contains("authentication"))) {
    parts.parameters["trusted_connection"] = "yes";
  }
  std::string driver = parts.take("driver");
  driver = driver.empty() ? choose_driver(installed) : driver;
  login.is_freetds = names_freetds(driver);
  if (login.is_freetds) {
    write_for_freetds(parts, login, driver);
  } else {
    write_for_microsoft(parts, login, {{{"Driver", driver}, {"APP", "martsync"}}});
  }
  return login;
}

}  // namespace martsync::sqlserver
