#include "data/server_url.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "data/names.h"
#include "martsync/error.h"

namespace martsync {
namespace {

constexpr std::size_t none = std::string_view::npos;

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != none; text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

/// A kind of server that a URL can name.
struct Engine {
  std::string_view schemes;  ///< The first is the one that martsync uses.
  std::string_view name;
  /// Knowing these is what tells a parameter from the rest of a password with `?` or `&` in it.
  std::string_view parameters;
};

constexpr std::array engines{
    Engine{"postgres postgresql", "PostgreSQL",
           "application_name channel_binding client_encoding connect_timeout dbname "
           "fallback_application_name gssdelegation gssencmode gsslib host hostaddr keepalives "
           "keepalives_count keepalives_idle keepalives_interval krbsrvname load_balance_hosts "
           "max_protocol_version min_protocol_version oauth_client_id oauth_client_secret "
           "oauth_issuer "
           "oauth_scope options passfile password port replication require_auth requirepeer "
           "requiressl "
           "service ssl ssl_max_protocol_version ssl_min_protocol_version sslcert sslcertmode "
           "sslcompression sslcrl sslcrldir sslkey sslmode sslnegotiation sslpassword sslrootcert "
           "sslsni target_session_attrs tcp_user_timeout user"},
    Engine{"mysql mariadb", "MySQL",
           "password socket sslcert sslkey sslmode sslrootcert tinyint1 zero_dates"},
    Engine{"sqlserver mssql", "SQL Server",
           "applicationintent authentication bulk driver encrypt fractions hostnameincertificate "
           "instance multisubnetfailover password servercertificate serverspn trusted_connection "
           "trustservercertificate"},
};

bool lists(std::string_view words, std::string_view word) {
  return std::ranges::contains(split(words, ' '), word);
}

const Engine* engine_of(std::string_view scheme) {
  const auto* found = std::ranges::find_if(
      engines, [&](const Engine& engine) { return lists(engine.schemes, scheme); });
  return found == engines.end() ? nullptr : found;
}

bool is_digits(std::string_view text) { return text.find_first_not_of("0123456789") == none; }

bool is_host(std::string_view host) {
  if (host.starts_with('[')) {
    const std::size_t close = host.find(']');
    if (close == none || close == 1 || host.substr(0, close).find('@') != none) {
      return false;
    }
    host.remove_prefix(close + 1);
    return host.empty() || (host.starts_with(':') && is_digits(host.substr(1)));
  }
  const std::size_t colon = host.find(':');
  return host.find_first_of("@#;= ") == none &&
         (colon == none || is_digits(host.substr(colon + 1)));
}

/// Reads `HOSTS/DATABASE?PARAMETERS` into `url`, and returns what is wrong with it, if anything.
std::optional<std::string> read_location(std::string_view text, ServerUrl& url) {
  const std::size_t question = text.find('?');
  const std::string_view path = text.substr(0, question);
  const std::size_t slash = path.find('/');
  url.hosts = path.substr(0, slash);
  url.database = slash == none ? "" : path.substr(slash + 1);
  url.parameters.clear();
  if (!std::ranges::all_of(split(url.hosts, ','), is_host)) {
    return "the URL's host or port is not valid";
  }
  if (url.database.find_first_of("@&;=") != none) {
    return "the URL's database name has one of @ & ; = in it";
  }
  if (question == none) {
    return std::nullopt;
  }
  for (const std::string_view piece : split(text.substr(question + 1), '&')) {
    const std::size_t equals = piece.find('=');
    const std::string name = lower_case(url_unescaped(piece.substr(0, equals)));
    if (equals != none && lists(engine_of(url.scheme)->parameters, name)) {
      url.parameters.push_back({name, std::string(piece.substr(equals + 1))});
    } else if (!piece.empty()) {
      return fmt::format("the URL's parameter number {} is not one that {} knows",
                         url.parameters.size() + 1, engine_of(url.scheme)->name);
    }
  }
  return std::nullopt;
}

Error unreadable(const std::string& fault, const ServerUrl& url) {
  return Error::usage(
      fault, "Write " + ServerUrl::usual_scheme(url.scheme) +
                 "://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE. Give a "
                 "password with special characters as ${VARIABLE}, or escape them (@ is %40).");
}

}  // namespace

bool ServerUrl::Parameter::is_secret() const {
  return name.ends_with("password") || name.ends_with("secret");
}

std::string ServerUrl::usual_scheme(std::string_view scheme) {
  const Engine* engine = engine_of(scheme);
  return engine == nullptr ? "" : std::string(split(engine->schemes, ' ').front());
}

ServerUrl ServerUrl::parse(std::string_view text) {
  ServerUrl url;
  const std::size_t scheme_end = text.find("://");
  url.scheme = lower_case(text.substr(0, scheme_end));
  text.remove_prefix(scheme_end + 3);

  const std::optional<std::string> fault_without_user = read_location(text, url);
  if (!fault_without_user) {
    return url;
  }
  const std::size_t first_at = text.find('@');
  if (first_at == none) {
    throw unreadable(*fault_without_user, url);
  }
  const std::size_t at = text.rfind('@', text.find_first_of("/?", first_at));
  const std::string_view login = text.substr(0, at);
  const std::size_t colon = login.find(':');
  url.user = login.substr(0, colon);
  if (colon != none) {
    url.password = login.substr(colon + 1);
  }
  // `host:5432/a@b` also reads as a user and a password, and a guess could pick the wrong server.
  const std::size_t slash = login.find_first_of("/?");
  if (slash != none && (slash < colon || (slash > colon + 1 &&
                                          is_digits(login.substr(colon + 1, slash - colon - 1))))) {
    throw unreadable("the URL can be read in more than one way", url);
  }
  if (const auto fault = read_location(text.substr(at + 1), url)) {
    throw unreadable(*fault, url);
  }
  return url;
}

std::string ServerUrl::text() const {
  std::string whole = scheme + "://" + user + (password ? ":" + *password : "");
  whole += (user.empty() && !password ? "" : "@") + hosts;
  // libpq looks for the user's `@` up to the first slash, even among the parameters.
  whole += database.empty() && parameters.empty() ? "" : "/" + database;
  char separator = '?';
  for (const Parameter& parameter : parameters) {
    whole += separator + parameter.name + "=" + parameter.value;
    separator = '&';
  }
  return whole;
}

ServerUrl ServerUrl::escaped() const {
  ServerUrl url = *this;
  url.user = url_escaped(url_unescaped(user));
  if (password) {
    url.password = url_escaped(url_unescaped(*password));
  }
  url.database = url_escaped(url_unescaped(database));
  for (Parameter& parameter : url.parameters) {
    parameter.value = url_escaped(url_unescaped(parameter.value), "/,");
  }
  return url;
}

ServerUrl ServerUrl::without_secrets() const {
  ServerUrl url = *this;
  url.password.reset();
  std::erase_if(url.parameters, [](const Parameter& parameter) { return parameter.is_secret(); });
  return url;
}

std::string url_escaped(std::string_view text, std::string_view also_plain) {
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte < 0x80 && std::isalnum(byte) != 0) || std::string_view("-._~").find(c) != none ||
        also_plain.find(c) != none) {
      escaped += c;
    } else {
      escaped += fmt::format("%{:02X}", byte);
    }
  }
  return escaped;
}

std::string url_unescaped(std::string_view part) {
  std::string text;
  for (std::size_t i = 0; i < part.size(); ++i) {
    if (part[i] != '%') {
      text += part[i];
      continue;
    }
    const std::string_view hex = part.substr(i + 1, 2);
    unsigned char byte = 0;
    const char* end = std::from_chars(hex.data(), hex.data() + hex.size(), byte, 16).ptr;
    if (end - hex.data() != 2 || byte == 0) {
      return std::string(part);
    }
    text += static_cast<char>(byte);
    i += 2;
  }
  return text;
}

bool is_password_place(std::string_view before, std::string_view after) {
  const std::size_t scheme_end = before.find("://");
  const std::string scheme = lower_case(before.substr(0, scheme_end));
  if (scheme_end == none || (engine_of(scheme) == nullptr && !lists("smtp smtps", scheme))) {
    return false;
  }
  before.remove_prefix(scheme_end + 3);
  if (const std::size_t start = before.find_last_of("?&"); start != none) {
    const std::size_t equals = before.find('=', start);
    const ServerUrl::Parameter last{lower_case(before.substr(start + 1, equals - start - 1)), ""};
    if (equals != none && last.is_secret()) {
      return true;
    }
  }
  const std::size_t colon = before.find(':');
  return colon != none && before.find('@', colon) == none && after.find('@') != none;
}

bool may_hold_password(std::string_view text) { return text.find_first_of(":=@") != none; }

}  // namespace martsync
