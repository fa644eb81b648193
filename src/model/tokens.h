#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace martsync {

/// Bytes of a text, from `begin` up to `end`.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] bool empty() const { return begin == end; }
};

/// The parser says what SQL means, but not where its parts end. Tokens do, so that a part can be
/// sent to the warehouse as the user wrote it.
struct Token {
  enum class Kind : std::uint8_t { Word, QuotedName, Other };

  Kind kind;
  Span span;
  std::string text;  ///< A word in lower case, a name without its quotes, or a sign.
  int depth;         ///< In brackets. A bracket is outside of its own pair.

  [[nodiscard]] bool is_name() const { return kind != Kind::Other; }
  /// Whether it is this keyword or sign.
  [[nodiscard]] bool is(std::string_view word) const {
    return kind != Kind::QuotedName && text == word;
  }
};

/// Leaves out comments. With `square_names`, `[a b]` is a name.
std::vector<Token> tokenize(std::string_view sql, bool square_names);

}  // namespace martsync
