#include "connectors/mysql/settings.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <vector>

#include "data/server_url.h"
#include "data/sql_text.h"
#include "martsync/error.h"

namespace martsync::mysql {
namespace {

using Parameters = std::map<std::string, std::string>;

/// `choices` are in the order of `Choice`.
template <typename Choice>
Choice choose(const Parameters& parameters, const std::string& name,
              const std::vector<std::string>& choices, Choice usual) {
  const auto given = parameters.find(name);
  if (given == parameters.end()) {
    return usual;
  }
  const auto found = std::ranges::find(choices, given->second);
  if (found == choices.end()) {
    throw Error::usage("the URL's " + name + " must be one of " + join(choices));
  }
  return static_cast<Choice>(found - choices.begin());
}

void read_address(std::string_view address, Settings& settings) {
  if (address.contains(',')) {
    throw Error::usage(settings.shown + " names more than one host", "Name one.");
  }
  if (const std::size_t colon = address.rfind(':');
      colon != std::string_view::npos && !address.ends_with(']')) {
    std::uint16_t port = 0;
    std::from_chars(address.data() + colon + 1, address.data() + address.size(), port);
    if (port == 0) {
      throw Error::usage("the URL's port is not valid");
    }
    settings.port = port;
    address = address.substr(0, colon);
  }
  if (address.starts_with('[')) {
    address = address.substr(1, address.size() - 2);
  }
  settings.host = address.empty() || !settings.socket.empty() ? "localhost" : address;
}

}  // namespace

Settings::Settings(const Url& url) : shown(url.shown) {
  const ServerUrl server = ServerUrl::parse(url.address);
  Parameters parameters;
  for (const ServerUrl::Parameter& parameter : server.parameters) {
    parameters[parameter.name] = url_unescaped(parameter.value);
  }
  user = url_unescaped(server.user);
  password = server.password ? url_unescaped(*server.password) : parameters["password"];
  database = url_unescaped(server.database);
  if (database.empty()) {
    throw Error::usage(shown + " names no database", "Write mysql://USER@HOST/DATABASE.");
  }
  socket = parameters["socket"];
  read_address(server.hosts, *this);

  authority_file = parameters["sslrootcert"];
  certificate_file = parameters["sslcert"];
  key_file = parameters["sslkey"];
  tls = choose(parameters, "sslmode", {"disable", "prefer", "require", "verify-full"},
               authority_file.empty() ? Tls::Prefer : Tls::VerifyFull);
  zero_dates = choose(parameters, "zero_dates", {"error", "null", "text"}, ZeroDates::Error);
  tinyint1_is_boolean = choose(parameters, "tinyint1", {"integer", "boolean"}, false);
}

}  // namespace martsync::mysql
