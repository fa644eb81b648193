#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace martsync::mysql {

/// A keyword, a name or one sign of a statement.
struct Word {
  std::string text;  ///< A name has no quotes.
  bool quoted = false;

  /// `keyword` is in lower case.
  [[nodiscard]] bool is(std::string_view keyword) const;
};

/// A statement without its texts and comments. What the server would run of a comment stays.
class Words {
 public:
  explicit Words(std::string_view sql);

  [[nodiscard]] std::size_t size() const { return words_.size(); }
  /// An empty word for any place outside the statement.
  const Word& operator[](std::size_t place) const {
    return place < words_.size() ? words_[place] : none_;
  }
  /// The place of the first such keyword from `start` on, or else `size`.
  [[nodiscard]] std::size_t find(std::string_view keyword, std::size_t start = 0) const;

 private:
  std::vector<Word> words_;
  Word none_;
};

}  // namespace martsync::mysql
