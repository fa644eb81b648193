#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "project/value.h"

namespace martsync {

/// What one option does to the settings that it belongs to. It keeps no Value.
template <typename Settings>
using Edit = std::function<void(Settings&)>;

/// The one definition of a key in the project file.
template <typename Settings>
struct Option {
  std::string_view key;
  Syntax syntax;
  std::string_view description;  ///< For people; also the hint when the value is wrong.
  std::function<Edit<Settings>(const Value&)> read;
};

template <typename Settings>
using Options = std::vector<Option<Settings>>;

/// Replaces what the field holds.
template <typename Settings, typename Field, typename Content>
Edit<Settings> set(Field Settings::* field, Content content) {
  return [field, kept = std::move(content)](Settings& settings) { settings.*field = kept; };
}

/// Adds to what the field holds.
template <typename Settings, typename Item>
Edit<Settings> add(std::vector<Item> Settings::* field, std::vector<Item> items) {
  return [field, kept = std::move(items)](Settings& settings) {
    (settings.*field).insert((settings.*field).end(), kept.begin(), kept.end());
  };
}

/// An option that takes one of some words.
template <typename Settings, typename Field, typename T>
Option<Settings> choice_option(std::string_view key, Field Settings::* field,
                               std::string_view description, const Choices<T>& choices) {
  return {key, one_of(choices), description,
          [=](const Value& v) { return set(field, v.choice(choices)); }};
}

template <typename Settings>
Option<Settings> flag_option(std::string_view key, bool Settings::* field,
                             std::string_view description) {
  return {key, one_of(flag_choices()), description,
          [=](const Value& v) { return set(field, v.flag()); }};
}

/// A mapping of these options.
template <typename Settings>
Syntax keys_of(const Options<Settings>& options) {
  Syntax syntax(ValueForm::Mapping);
  for (const Option<Settings>& option : options) {
    syntax.keys.push_back({option.key, option.description, option.syntax});
  }
  return syntax;
}

/// Reads every entry of `mapping` as one of `options`, and returns what they do together.
template <typename Settings>
Edit<Settings> read_options(const Value& mapping, const Options<Settings>& options) {
  std::vector<Edit<Settings>> edits;
  for (const Value& entry : mapping.entries()) {
    const std::string key = entry.key().text;
    const auto option = std::ranges::find(options, key, &Option<Settings>::key);
    if (option == options.end()) {
      std::vector<std::string> known;
      for (const Option<Settings>& other : options) {
        known.emplace_back(other.key);
      }
      throw entry.error(is_quotable(key) ? "unknown key " + key : "unknown key",
                        did_you_mean(key.substr(0, key.find(':')), known));
    }
    const Value value = entry.described(option->description);
    value.expect(option->syntax.form);
    edits.push_back(option->read(value));
  }
  return [all = std::move(edits)](Settings& settings) {
    for (const Edit<Settings>& edit : all) {
      edit(settings);
    }
  };
}

/// The defaults, with what `mapping` says laid over them.
template <typename Settings>
Settings read_settings(const Value& mapping, const Options<Settings>& options) {
  Settings settings;
  read_options(mapping, options)(settings);
  return settings;
}

}  // namespace martsync
