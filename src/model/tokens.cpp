#include "model/tokens.h"

#include <algorithm>
#include <cctype>

#include "data/names.h"

namespace martsync {
namespace {

bool in_word(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || c == '$' || byte >= 0x80;
}

/// Each of these takes the rest of the text, and gives the length of what it starts with.

std::size_t block_comment(std::string_view rest) {
  std::size_t at = 2;
  for (int open = 1; open > 0 && at < rest.size();) {
    const int step = rest.substr(at).starts_with("/*") - rest.substr(at).starts_with("*/");
    open += step;
    at += step == 0 ? 1 : 2;
  }
  return at;
}

std::size_t quoted(std::string_view rest, char close, bool backslashes, std::string& content) {
  std::size_t at = 1;
  for (; at < rest.size(); content += rest[at++]) {
    if (rest[at] == close && (at + 1 == rest.size() || rest[at + 1] != close)) {
      return at + 1;
    }
    if ((rest[at] == close || (backslashes && rest[at] == '\\')) && at + 1 < rest.size()) {
      ++at;
    }
  }
  return at;
}

/// `$tag$...$tag$`; 0 where the text starts with none.
std::size_t dollar_quoted(std::string_view rest) {
  const std::size_t second = rest.find('$', 1);
  if (second == std::string_view::npos || !std::ranges::all_of(rest.substr(0, second), in_word)) {
    return 0;
  }
  const std::size_t close = rest.find(rest.substr(0, second + 1), second + 1);
  return close == std::string_view::npos ? 0 : close + second + 1;
}

}  // namespace

std::vector<Token> tokenize(std::string_view sql, bool square_names) {
  std::vector<Token> tokens;
  int depth = 0;
  for (std::size_t at = 0, length = 0; at < sql.size(); at += length) {
    const std::string_view rest = sql.substr(at);
    const char first = rest.front();
    length = 1;
    if (rest.starts_with("--") || rest.starts_with("/*")) {
      length = first == '-' ? std::min(rest.find('\n'), rest.size()) : block_comment(rest);
      continue;
    }
    if (std::isspace(static_cast<unsigned char>(first)) != 0) {
      continue;
    }
    Token token{Token::Kind::Other, {at, at}, "", depth};
    if (first == '"' || (first == '[' && square_names)) {
      token.kind = Token::Kind::QuotedName;
      length = quoted(rest, first == '"' ? '"' : ']', false, token.text);
    } else if (first == '\'') {
      const bool escapes = !tokens.empty() && tokens.back().is("e") && tokens.back().span.end == at;
      std::string ignored;
      length = quoted(rest, first, escapes, ignored);
    } else if (first == '$' && dollar_quoted(rest) > 0) {
      length = dollar_quoted(rest);
    } else if (in_word(first)) {
      length = std::ranges::find_if_not(rest, in_word) - rest.begin();
      token.kind = Token::Kind::Word;
      token.text = lower_case(rest.substr(0, length));
    } else {
      token.text = first;
      if (first == ')' || first == ']' || first == '}') {
        token.depth = --depth;
      } else if (first == '(' || first == '[' || first == '{') {
        ++depth;
      }
    }
    token.span.end = at + length;
    tokens.push_back(std::move(token));
  }
  return tokens;
}

}  // namespace martsync
