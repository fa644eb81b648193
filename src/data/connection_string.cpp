#include "data/connection_string.h"

#include <algorithm>
#include <array>

#include "data/names.h"
#include "data/sql_text.h"
#include "martsync/error.h"

namespace martsync {
namespace {

Error unreadable(const std::string& fault) {
  return Error::usage("the ODBC connection string " + fault,
                      "Write odbc:DSN=NAME or odbc:Driver=NAME;SETTING=VALUE. Give a password with "
                      "special characters as ${VARIABLE}, or in braces.");
}

/// Takes a value, and the semicolon after it, off the front of `text`.
std::string take_value(std::string_view& text) {
  std::string value;
  std::size_t end = 0;
  if (text.starts_with('{')) {
    for (end = 1; text.substr(end).starts_with("}}") || !text.substr(end).starts_with('}'); ++end) {
      if (end == text.size()) {
        throw unreadable("has a brace that is not closed");
      }
      value += text[end];
      end += text[end] == '}' ? 1 : 0;
    }
    end = text.find_first_not_of(' ', end + 1);
    if (end != std::string_view::npos && text[end] != ';') {
      throw unreadable("goes on after a closing brace");
    }
  } else {
    end = text.find(';');
    value = text.substr(0, end);
  }
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  return value;
}

}  // namespace

bool ConnectionString::Setting::is_secret() const {
  constexpr std::array words{"pwd", "pass", "secret", "token", "key", "credential"};
  const std::string lower = lower_case(name);
  return std::ranges::any_of(words, [&](const char* word) { return lower.contains(word); });
}

ConnectionString ConnectionString::parse(std::string_view text) {
  ConnectionString parsed;
  for (std::size_t start = 0; (start = text.find_first_not_of("; ")) != std::string_view::npos;) {
    text.remove_prefix(start);
    const std::size_t equals = text.find_first_of("=;");
    if (equals == std::string_view::npos || equals == 0 || text[equals] == ';') {
      throw unreadable("has a part that is not NAME=VALUE");
    }
    std::string name(text.substr(0, text.find_last_not_of(' ', equals - 1) + 1));
    text.remove_prefix(equals + 1);
    parsed.settings.push_back({std::move(name), take_value(text)});
  }
  return parsed;
}

std::string ConnectionString::text() const {
  return join(settings, ";", [](const Setting& setting) {
    return setting.name + "=" + odbc_escaped(setting.value);
  });
}

const ConnectionString::Setting* ConnectionString::find(std::string_view name) const {
  const auto found = std::ranges::find(
      settings, lower_case(name), [](const Setting& setting) { return lower_case(setting.name); });
  return found == settings.end() ? nullptr : &*found;
}

std::vector<std::string> ConnectionString::secrets() const {
  std::vector<std::string> values;
  for (const Setting& setting : settings) {
    if (setting.is_secret()) {
      values.push_back(setting.value);
    }
  }
  return values;
}

ConnectionString ConnectionString::location() const {
  constexpr std::array shown{"dsn",      "filedsn", "driver",   "server",  "servername", "host",
                             "hostname", "port",    "database", "dbcname", "uid"};
  ConnectionString kept = *this;
  std::erase_if(kept.settings, [&](const Setting& setting) {
    return !std::ranges::contains(shown, lower_case(setting.name));
  });
  return kept;
}

std::string odbc_escaped(std::string_view value) {
  if (!value.contains(';') && !value.starts_with('{') && !value.starts_with(' ') &&
      !value.ends_with(' ')) {
    return std::string(value);
  }
  std::string escaped = "{";
  for (const char c : value) {
    escaped.append(c == '}' ? 2 : 1, c);
  }
  return escaped + "}";
}

bool is_odbc_secret_place(std::string_view before, std::string_view after) {
  if (!lower_case(before).starts_with("odbc:") || !before.ends_with('=') ||
      !(after.empty() || after.starts_with(';'))) {
    return false;
  }
  return ConnectionString::Setting{std::string(before.substr(before.find_last_of(":;") + 1)), ""}
      .is_secret();
}

}  // namespace martsync
