#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "project/settings.h"
#include "project/syntax.h"
#include "project/variables.h"
#include "project/yaml_tree.h"

namespace martsync {

/// One value of a project file, read as the type that its option needs, with variables replaced.
/// Each reader throws a usage Error with the file and line, and quotes nothing that could be
/// secret.
class Value {
 public:
  /// The top of a file. All three must outlive every Value that is taken from this one.
  Value(const YamlNode& root, const std::filesystem::path& file, Variables& variables)
      : node_(&root), file_(&file), variables_(&variables), subject_("the project file") {}

  /// The same value, whose errors end with `description` unless they have a better hint.
  [[nodiscard]] Value described(std::string_view description) const;
  /// The same value; every Mention in it is marked as standing under a glob.
  [[nodiscard]] Value under_glob() const;

  [[nodiscard]] bool is_text() const { return node_->kind == YamlNode::Kind::Text; }
  [[nodiscard]] bool is_under_glob() const { return under_glob_; }
  void expect(ValueForm shape) const;

  [[nodiscard]] std::vector<Value> entries() const;  ///< Of a mapping.
  [[nodiscard]] std::vector<Value> items() const;    ///< Of a list.
  /// The name that this value stands under in a mapping.
  [[nodiscard]] Mention key() const { return mention_of(node_->key); }

  [[nodiscard]] std::string text() const;  ///< Never blank.
  [[nodiscard]] Mention mention() const { return mention_of(text()); }
  [[nodiscard]] std::vector<Mention> mentions() const;
  [[nodiscard]] std::vector<Mention> one_or_more_mentions() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] int count(int least, int most) const;
  [[nodiscard]] std::chrono::milliseconds duration() const;
  [[nodiscard]] double share() const;
  [[nodiscard]] std::string timezone() const;  ///< An IANA name that this machine knows.
  /// The text as it was written, even if blank; nothing for null.
  [[nodiscard]] std::optional<std::string> cell() const;
  [[nodiscard]] std::filesystem::path folder() const { return file_->parent_path(); }

  template <typename T>
  [[nodiscard]] T choice(const Choices<T>& choices) const {
    return choices[position_among(one_of(choices).words)].second;
  }

  [[nodiscard]] Error error(const std::string& message, const std::string& hint = {}) const;
  /// "KEY must be `what`, not VALUE". Not for a value that is a secret.
  [[nodiscard]] Error must_be(const std::string& what, const std::string& hint = {}) const;
  [[nodiscard]] Error not_among(const std::vector<std::string>& names) const;

 private:
  [[nodiscard]] Mention mention_of(std::string text) const;
  [[nodiscard]] std::vector<Value> children() const;
  [[nodiscard]] std::size_t position_among(const std::vector<std::string>& names) const;

  const YamlNode* node_;
  const std::filesystem::path* file_;
  Variables* variables_;
  std::string subject_;
  std::string_view description_;
  bool under_glob_ = false;
};

/// The spellings of true and false.
const Choices<bool>& flag_choices();

/// Whether a message may repeat this text from the file.
bool is_quotable(std::string_view text);

}  // namespace martsync
