#include "connectors/mysql/words.h"

#include <algorithm>
#include <cctype>

#include "data/names.h"

namespace martsync::mysql {
namespace {

bool is_in_name(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return byte >= 0x80 || std::isalnum(byte) != 0 || c == '_' || c == '$';
}

void skip_past(std::string_view& sql, std::string_view end) {
  const std::size_t found = sql.find(end);
  sql.remove_prefix(found == std::string_view::npos ? sql.size() : found + end.size());
}

std::string take_quoted(std::string_view& sql) {
  const char mark = sql.front();
  std::string text;
  std::size_t at = 1;
  for (; at < sql.size(); ++at) {
    const bool is_doubled = at + 1 < sql.size() && sql[at + 1] == mark;
    if (sql[at] == mark && !is_doubled) {
      break;
    }
    text += sql[at];
    at += sql[at] == mark || (sql[at] == '\\' && mark == '\'') ? 1 : 0;
  }
  sql.remove_prefix(std::min(at + 1, sql.size()));
  return text;
}

}  // namespace

bool Word::is(std::string_view keyword) const {
  return !quoted && text.size() == keyword.size() && lower_case(text) == keyword;
}

Words::Words(std::string_view sql) {
  while (!sql.empty()) {
    const char c = sql.front();
    if (sql.starts_with("/*!") || sql.starts_with("/*M!")) {
      skip_past(sql, "!");
      sql.remove_prefix(std::min(sql.find_first_not_of("0123456789"), sql.size()));
    } else if (sql.starts_with("/*") || sql.starts_with("*/")) {
      skip_past(sql, "*/");
    } else if (c == '#' || (sql.starts_with("--") && sql.size() > 2 && std::isspace(sql[2]) != 0)) {
      skip_past(sql, "\n");
    } else if (c == '\'') {
      take_quoted(sql);
    } else if (c == '`' || c == '"') {
      words_.push_back({take_quoted(sql), true});
    } else {
      const auto length = std::max<std::size_t>(
          1, static_cast<std::size_t>(std::ranges::find_if_not(sql, is_in_name) - sql.begin()));
      if (std::isspace(static_cast<unsigned char>(c)) == 0) {
        words_.push_back({std::string(sql.substr(0, length))});
      }
      sql.remove_prefix(length);
    }
  }
}

std::size_t Words::find(std::string_view keyword, std::size_t start) const {
  while (start < size() && !words_[start].is(keyword)) {
    ++start;
  }
  return std::min(start, size());
}

}  // namespace martsync::mysql
