#include "data/url.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "data/connection_string.h"
#include "data/file_name.h"
#include "data/names.h"
#include "data/server_url.h"
#include "martsync/error.h"

namespace martsync {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view in_memory = ":memory:";
constexpr const char* known_forms =
    "Use postgres://USER@HOST/DATABASE, mysql://USER@HOST/DATABASE, "
    "sqlserver://USER@HOST/DATABASE, odbc:CONNECTION-STRING, "
    "sqlite:PATH, duckdb:PATH, file:FOLDER, or a path that ends in .duckdb, .sqlite, .sqlite3 or "
    ".db.";

Error not_a_url() { return Error::usage("this is not a URL that martsync knows", known_forms); }

bool has_login(const std::string& path) {
  return path.find('@', path.find(':')) != std::string::npos;
}

fs::path absolute_path(const std::string& path, const fs::path& folder) {
  const char* home = std::getenv("HOME");
  const fs::path whole =
      path.starts_with("~/") && home != nullptr ? home + path.substr(1) : (folder / path).string();
  const fs::path normal = fs::absolute(whole).lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

Url file_url(const std::string& scheme, const std::string& path, const fs::path& folder) {
  if (path.empty()) {
    throw Error::usage("the URL names no file", "Write " + scheme + ":PATH.");
  }
  if (path == in_memory && scheme != "file") {
    if (scheme != "duckdb") {
      throw Error::usage("a SQLite database in memory has nothing to copy", "Name a file.");
    }
    return {scheme, path, path};
  }
  const fs::path file = absolute_path(path, folder);
  std::error_code ignored;
  const bool has_parameters = path.find('=', path.find_first_of("?; ")) != std::string::npos;
  if ((has_login(path) || has_parameters) && !fs::exists(file, ignored)) {
    throw Error::usage("a file's URL takes no user, password or parameters", known_forms);
  }
  return {scheme, file.string(), path};
}

Url odbc_url(const std::string& text) {
  const ConnectionString settings = ConnectionString::parse(text);
  if (std::ranges::none_of(std::array{"dsn", "filedsn", "driver"},
                           [&](const char* name) { return settings.find(name) != nullptr; })) {
    throw Error::usage("the ODBC connection string names no DSN and no Driver",
                       "Write odbc:DSN=NAME or odbc:Driver=NAME;SETTING=VALUE.");
  }
  return {"odbc", settings.text(), "odbc:" + settings.location().text()};
}

std::string odbc_database_name(const ConnectionString& settings) {
  for (const char* name : {"database", "dsn", "filedsn"}) {
    if (const ConnectionString::Setting* setting = settings.find(name)) {
      return fs::path(setting->value).stem().string();
    }
  }
  return "odbc";
}

Url bare_path(const std::string& path, const fs::path& folder) {
  const std::string ending = lower_case(fs::path(path).extension().string());
  if (ending == ".duckdb" || path == in_memory) {
    return file_url("duckdb", path, folder);
  }
  if (ending == ".sqlite" || ending == ".sqlite3" || ending == ".db") {
    return file_url("sqlite", path, folder);
  }
  std::error_code ignored;
  if (path.ends_with('/') || FileName(path).format ||
      fs::is_directory(absolute_path(path, folder), ignored)) {
    return file_url("file", path, folder);
  }
  // Anything that could be a connection string may hold a password.
  if (path.find_first_of(":@=") == std::string::npos) {
    throw Error::usage("the ending of " + path + " does not say what it is", known_forms);
  }
  throw not_a_url();
}

}  // namespace

Url Url::parse(const std::string& text, const fs::path& folder) {
  constexpr const char* blanks = " \t\r\n";
  const std::size_t start = text.find_first_not_of(blanks);
  if (start == std::string::npos) {
    throw Error::usage("the URL is empty", known_forms);
  }
  const std::string url = text.substr(start, text.find_last_not_of(blanks) + 1 - start);
  if (url.contains('\0')) {
    throw not_a_url();
  }
  const std::size_t colon = url.find(':');
  const std::string kind = colon == std::string::npos ? "" : lower_case(url.substr(0, colon));
  const std::string rest = colon == std::string::npos ? "" : url.substr(colon + 1);

  if (const std::string scheme = ServerUrl::usual_scheme(kind);
      !scheme.empty() && rest.starts_with("//")) {
    const ServerUrl server = ServerUrl::parse(url);
    return {scheme, server.escaped().text(), server.without_secrets().text()};
  }
  if (kind == "odbc") {
    return odbc_url(rest);
  }
  if (kind == "sqlite" || kind == "duckdb" || kind == "file") {
    return file_url(kind, rest.starts_with("//") ? rest.substr(2) : rest, folder);
  }
  if (rest.starts_with("//")) {
    throw Error::usage("martsync knows no " + kind + ": URLs", known_forms);
  }
  if (url.contains("://")) {
    throw not_a_url();
  }
  return bare_path(url, folder);
}

bool Url::is_server() const { return !ServerUrl::usual_scheme(scheme).empty(); }

std::string Url::database_name() const {
  if (is_files()) {
    const FileName file(address);
    const std::string name = file.format ? file.stem : fs::path(address).filename().string();
    return name.empty() ? "files" : name;
  }
  if (scheme == "odbc") {
    return odbc_database_name(ConnectionString::parse(address));
  }
  if (!is_server()) {
    return address == in_memory ? "memory" : fs::path(address).stem().string();
  }
  ServerUrl server = ServerUrl::parse(address);
  for (const ServerUrl::Parameter& parameter : server.parameters) {
    if (parameter.name == "dbname") {
      server.database = parameter.value;
    } else if (parameter.name == "user") {
      server.user = parameter.value;
    }
  }
  if (!server.database.empty()) {
    return url_unescaped(server.database);
  }
  if (scheme != "postgres") {
    return scheme;
  }
  // These are libpq's defaults, in its order.
  if (const char* name = std::getenv("PGDATABASE"); name != nullptr && *name != '\0') {
    return name;
  }
  return server.user.empty() ? "postgres" : url_unescaped(server.user);
}

}  // namespace martsync
