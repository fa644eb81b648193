#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace martsync {

/// What a value may look like in the file.
enum class ValueForm : std::uint8_t {
  Text,  ///< Numbers and flags too, since any of them may be written as `${VAR}`.
  List,  ///< A lone text counts as a list of one.
  Mapping,
  TextOrMapping,
};

/// The words that an option takes, with what each means.
template <typename T>
using Choices = std::vector<std::pair<std::string, T>>;

/// A value's form, and that of all within it.
struct Syntax {
  struct Key;

  /// Whatever is within is text.
  Syntax(ValueForm outer = ValueForm::Text);
  Syntax(ValueForm outer, Syntax each);

  ValueForm form;
  std::vector<std::string> words;  ///< If there are any, the only ones that a text may be.
  std::vector<Key> keys;           ///< If there are any, the only ones that a mapping may have.
  std::vector<Syntax> within;      ///< At most one: of each item, or of each entry.
};

struct Syntax::Key {
  std::string_view name;
  std::string_view description;
  Syntax syntax;
};

// These need Key to be complete.
inline Syntax::Syntax(ValueForm outer) : form(outer) {}
inline Syntax::Syntax(ValueForm outer, Syntax each) : form(outer), within{std::move(each)} {}

template <typename T>
Syntax one_of(const Choices<T>& choices) {
  Syntax syntax;
  for (const auto& [word, meaning] : choices) {
    syntax.words.push_back(word);
  }
  return syntax;
}

/// A mapping, or a short form of it that is a text.
inline Syntax text_or(Syntax mapping, const Syntax& text = {}) {
  mapping.form = ValueForm::TextOrMapping;
  mapping.words = text.words;
  return mapping;
}

/// Of the whole project file.
Syntax project_syntax();

}  // namespace martsync
