#include "project/value.h"

#include <fmt/format.h>

#include <algorithm>

#include "data/server_url.h"
#include "data/zone.h"
#include "project/quantities.h"
#include "project/text_file.h"

namespace martsync {

using NodeKind = YamlNode::Kind;

bool is_quotable(std::string_view text) {
  constexpr std::size_t longest_quoted = 100;
  return !text.empty() && text.size() <= longest_quoted && !may_hold_password(text);
}

Value Value::described(std::string_view description) const {
  Value value = *this;
  value.description_ = description;
  return value;
}

Value Value::under_glob() const {
  Value value = *this;
  value.under_glob_ = true;
  return value;
}

void Value::expect(ValueForm shape) const {
  const NodeKind kind = node_->kind;
  if (shape == ValueForm::Text && kind != NodeKind::Text) {
    throw error(subject_ + (kind == NodeKind::Empty ? " has no value" : " must be a single value"));
  }
  if (shape == ValueForm::List && kind == NodeKind::Mapping) {
    throw error(subject_ + " must be a list, such as [a, b]");
  }
  const bool wants_mapping = shape == ValueForm::Mapping || shape == ValueForm::TextOrMapping;
  if ((wants_mapping && kind == NodeKind::List) ||
      (shape == ValueForm::Mapping && kind == NodeKind::Text)) {
    throw error(subject_ + " must be a mapping of `name: value` entries");
  }
}

std::vector<Value> Value::children() const {
  std::vector<Value> values(node_->children.size(), *this);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const YamlNode& child = node_->children[i];
    values[i].node_ = &child;
    values[i].subject_ = is_quotable(child.key) ? child.key : "an entry of " + subject_;
  }
  return values;
}

std::vector<Value> Value::entries() const {
  expect(ValueForm::Mapping);
  return children();
}

std::vector<Value> Value::items() const {
  expect(ValueForm::List);
  return is_text() ? std::vector{*this} : children();
}

std::string Value::text() const {
  expect(ValueForm::Text);
  std::string expanded;
  try {
    expanded = variables_->expand(node_->text);
  } catch (const Error& fault) {
    throw error(fault.message, fault.hint);
  }
  if (trimmed(expanded).empty()) {
    throw error(subject_ + " is empty");
  }
  if (expanded.contains('\0')) {
    throw error(subject_ + " has a NUL character in it");
  }
  return expanded;
}

std::vector<Mention> Value::mentions() const {
  std::vector<Mention> all;
  for (const Value& item : items()) {
    all.push_back(item.mention());
  }
  return all;
}

std::vector<Mention> Value::one_or_more_mentions() const {
  std::vector<Mention> all = mentions();
  if (all.empty()) {
    throw error(subject_ + " is empty", "List at least one name, or remove it.");
  }
  return all;
}

const Choices<bool>& flag_choices() {
  static const Choices<bool> choices{{"true", true},   {"yes", true}, {"on", true},   {"1", true},
                                     {"false", false}, {"no", false}, {"off", false}, {"0", false}};
  return choices;
}

bool Value::flag() const {
  if (!std::ranges::contains(one_of(flag_choices()).words, lower_case(trimmed(text())))) {
    throw must_be("true or false");
  }
  return choice(flag_choices());
}

int Value::count(int least, int most) const {
  const std::optional<std::int64_t> number = parse_count(text());
  if (!number || *number < least || *number > most) {
    throw must_be(fmt::format("a whole number from {} to {}", least, most));
  }
  return static_cast<int>(*number);
}

std::chrono::milliseconds Value::duration() const {
  if (const auto time = parse_duration(text())) {
    return *time;
  }
  throw must_be("a time with its unit (ms, s, m, h, d or w), such as 30s");
}

double Value::share() const {
  if (const auto part = parse_share(text())) {
    return *part;
  }
  throw must_be("a percentage from 0% to 100%");
}

std::string Value::timezone() const {
  std::string name = text();
  if (!is_zone(name)) {
    throw must_be("a time zone's IANA name, such as Europe/Berlin");
  }
  return name;
}

std::optional<std::string> Value::cell() const {
  if (node_->kind == NodeKind::Empty) {
    return std::nullopt;
  }
  expect(ValueForm::Text);
  return node_->text;
}

std::size_t Value::position_among(const std::vector<std::string>& names) const {
  const std::string word = lower_case(trimmed(text()));
  const auto found = std::ranges::find(names, word);
  if (found == names.end()) {
    throw not_among(names);
  }
  return found - names.begin();
}

Error Value::not_among(const std::vector<std::string>& names) const {
  return must_be(fmt::format("one of {}", fmt::join(names, ", ")),
                 did_you_mean(lower_case(trimmed(text())), names));
}

Mention Value::mention_of(std::string text) const {
  return {std::move(text), fmt::format("{}:{}", file_->string(), node_->line), under_glob_};
}

Error Value::error(const std::string& message, const std::string& hint) const {
  return mention_of("").error(message, hint.empty() ? std::string(description_) : hint);
}

Error Value::must_be(const std::string& what, const std::string& hint) const {
  // The text is quoted as written, since what a variable holds may be secret.
  const std::string found = is_quotable(node_->text) ? ", not " + node_->text : "";
  return error(subject_ + " must be " + what + found, hint);
}

}  // namespace martsync
