#include "project/variables.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "data/connection_string.h"
#include "data/server_url.h"
#include "martsync/error.h"
#include "project/text_file.h"

namespace martsync {
namespace {

constexpr std::size_t none = std::string_view::npos;
constexpr std::size_t most_bytes_substituted = 16 << 20;
constexpr std::size_t longest_url = 1 << 16;

bool is_name(std::string_view text) {
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text.front())) == 0 &&
         std::ranges::all_of(text, in_name);
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

/// Takes a value in quotes, which may span lines, from the start of `text`.
std::optional<std::string> take_quoted(std::string_view& text) {
  const char quote = text.front();
  std::string value;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] == quote) {
      text.remove_prefix(i + 1);
      return value;
    }
    const bool escapes = quote == '"' && text[i] == '\\' && i + 1 < text.size();
    const std::size_t escape = escapes ? std::string_view("\"\\$nr").find(text[i + 1]) : none;
    if (escape == none) {
      value += text[i];
    } else {
      value += "\"\\$\n\r"[escape];
      ++i;
    }
  }
  return std::nullopt;
}

/// Takes what follows an `=`, with the rest of its line. Empty if that is not one value.
std::optional<std::string> take_value(std::string_view& text) {
  const std::size_t start = text.find_first_not_of(" \t");
  if (start == none || (text[start] != '"' && text[start] != '\'')) {
    const std::string_view line = take_line(text);
    return std::string(trimmed(line.substr(0, std::min(line.find(" #"), line.find("\t#")))));
  }
  text.remove_prefix(start);
  const std::optional<std::string> value = take_quoted(text);
  const std::string_view rest = trimmed(take_line(text));
  return rest.empty() || rest.starts_with('#') ? value : std::nullopt;
}

std::map<std::string, std::string> read_definitions(const std::filesystem::path& file) {
  std::map<std::string, std::string> values;
  std::error_code ignored;
  // Python users often give this name to a virtual environment's folder.
  if (!std::filesystem::exists(file, ignored) || std::filesystem::is_directory(file, ignored)) {
    return values;
  }
  const std::string whole = read_text_file(file);
  for (std::string_view text = whole; !text.empty();) {
    const std::string_view from_line = text;
    const std::string_view line = take_line(text);
    if (trimmed(line).empty() || trimmed(line).starts_with('#')) {
      continue;
    }
    const std::size_t equals = line.find('=');
    std::string_view name = trimmed(line.substr(0, equals));
    if (constexpr std::string_view keyword = "export "; name.starts_with(keyword)) {
      name = trimmed(name.substr(keyword.size()));
    }
    text = from_line.substr(equals == none ? 0 : equals + 1);
    const std::optional<std::string> value = equals == none ? std::nullopt : take_value(text);
    if (!value) {
      const auto number = std::count(whole.data(), line.data(), '\n') + 1;
      throw Error::usage(fmt::format("{}:{}: this line is not NAME=VALUE", file.string(), number),
                         "Close each quote, and start a comment with #.");
    }
    values[std::string(name)] = *value;
  }
  return values;
}

Error malformed_reference() {
  return Error::usage("a variable must be written ${NAME} or ${NAME:-default}",
                      "Write $${ where you mean the two characters ${.");
}

}  // namespace

std::optional<std::string> Variables::find(const std::string& name) {
  if (const char* value = std::getenv(name.c_str())) {
    return value;
  }
  if (!saved_) {
    saved_ = read_definitions(file_);
  }
  const auto found = saved_->find(name);
  return found == saved_->end() ? std::nullopt : std::optional(found->second);
}

std::string Variables::value_of(std::string_view reference) {
  const std::size_t separator = reference.find(":-");
  const std::string name(reference.substr(0, separator));
  if (!is_name(name) || reference.find("${") != none) {
    throw malformed_reference();
  }
  const std::optional<std::string> value = find(name);
  if (separator != none && value.value_or("").empty()) {
    return std::string(reference.substr(separator + 2));
  }
  if (!value) {
    throw Error::usage(fmt::format("the variable {} is not set", name),
                       fmt::format("Set it in the environment or in {}.", file_.string()));
  }
  return *value;
}

std::string Variables::expand(std::string_view text) {
  std::string expanded;
  for (std::size_t start = 0; (start = text.find("${")) != none;) {
    expanded += text.substr(0, start);
    if (start > 0 && text[start - 1] == '$') {
      expanded += '{';
      text.remove_prefix(start + 2);
      continue;
    }
    const std::size_t end = text.find('}', start);
    if (end == none) {
      throw malformed_reference();
    }
    const std::string value = value_of(text.substr(start + 2, end - start - 2));
    text.remove_prefix(end + 1);
    bytes_substituted_ += value.size();
    if (bytes_substituted_ > most_bytes_substituted) {
      throw Error::usage("the variables' values are too large: the limit is 16 MiB in all");
    }
    const bool may_be_url = expanded.size() + text.size() <= longest_url;
    if (may_be_url && is_odbc_secret_place(expanded, text)) {
      expanded += odbc_escaped(value);
    } else {
      expanded += may_be_url && is_password_place(expanded, text) ? url_escaped(value) : value;
    }
  }
  return expanded += text;
}

bool Variables::is_reference(std::string_view text) {
  return text.starts_with("${") && text.ends_with('}') && is_name(text.substr(2, text.size() - 3));
}

std::string Variables::definition(const std::string& name, const std::string& value) {
  if (value.find_first_of("'\n\r") == none) {
    return fmt::format("{}='{}'\n", name, value);
  }
  std::string escaped;
  for (const char c : value) {
    const std::size_t escape = std::string_view("\"\\$\n\r").find(c);
    escaped += escape == none ? std::string{c} : std::string{'\\', "\"\\$nr"[escape]};
  }
  return fmt::format("{}=\"{}\"\n", name, escaped);
}

}  // namespace martsync
