#include "project/yaml_tree.h"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <sstream>

#include "data/server_url.h"
#include "martsync/error.h"
#include "project/text_file.h"

namespace martsync {
namespace {

using Kind = YamlNode::Kind;

constexpr std::size_t deepest_nesting = 32;
constexpr std::size_t most_bytes_copied = 32 << 20;

Error error_at(const std::string& file, int line, const std::string& message,
               const std::string& hint = {}) {
  return Error::usage(fmt::format("{}:{}: {}", file, line, message), hint);
}

/// Builds the tree from the parser's events. yaml-cpp's own tree keeps repeated keys and lets an
/// alias contain itself.
class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(std::string file) : file_(std::move(file)) {}

  YamlNode take_root() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark&) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({.line = mark.line + 1}, anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    check_tag(mark, tag);
    add({.kind = Kind::Text, .line = mark.line + 1, .text = value}, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchored_.find(anchor);
    if (found == anchored_.end()) {
      throw error_at(file_, mark.line + 1, "an alias stands inside its own anchor");
    }
    charge_for_copy(found->second, open_.size(), mark.line + 1);
    add(found->second, YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(Kind::List, mark, tag, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open(Kind::Mapping, mark, tag, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Collection {
    YamlNode node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::optional<YamlNode> key;  ///< The key whose value comes next.
    std::set<std::string> keys;
    std::vector<YamlNode> merged;
  };

  void check_tag(const YAML::Mark& mark, const std::string& tag) const {
    if (!tag.empty() && tag != "?" && tag != "!" && tag != "tag:yaml.org,2002:str") {
      throw error_at(file_, mark.line + 1, "YAML tags have no meaning here",
                     "Put quotes around a value that starts with !.");
    }
  }

  void check_depth(std::size_t depth, int line) const {
    if (depth > deepest_nesting) {
      throw error_at(file_, line,
                     fmt::format("nested too deeply: the limit is {} levels", deepest_nesting));
    }
  }

  void charge_for_copy(const YamlNode& node, std::size_t depth, int line) {
    check_depth(depth, line);
    bytes_copied_ += sizeof node + node.key.size() + node.text.size();
    if (bytes_copied_ > most_bytes_copied) {
      throw error_at(file_, line, "the aliases expand to too much: the limit is 32 MiB",
                     "A glob under tables: gives settings to many tables at once.");
    }
    for (const YamlNode& child : node.children) {
      charge_for_copy(child, depth + 1, line);
    }
  }

  void open(Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
    check_tag(mark, tag);
    check_depth(open_.size() + 1, mark.line + 1);
    open_.push_back({.node = {.kind = kind, .line = mark.line + 1}, .anchor = anchor});
  }

  void close() {
    Collection done = std::move(open_.back());
    open_.pop_back();
    for (YamlNode& entry : done.merged) {
      if (done.keys.insert(entry.key).second) {
        done.node.children.push_back(std::move(entry));
      }
    }
    add(std::move(done.node), done.anchor);
  }

  void add(YamlNode node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      charge_for_copy(node, open_.size(), node.line);
      anchored_[anchor] = node;
    }
    if (open_.empty()) {
      root_ = std::move(node);
      return;
    }
    Collection& parent = open_.back();
    if (parent.node.kind == Kind::List) {
      node.key.clear();
      parent.node.children.push_back(std::move(node));
    } else if (!parent.key) {
      check_key(node, parent);
      parent.key = std::move(node);
    } else {
      node.key = std::move(parent.key->text);
      node.line = parent.key->line;
      parent.key.reset();
      if (node.key == "<<") {
        merge(std::move(node), parent);
      } else {
        parent.node.children.push_back(std::move(node));
      }
    }
  }

  void check_key(const YamlNode& key, Collection& mapping) const {
    if (key.kind != Kind::Text || key.text.empty()) {
      throw error_at(file_, key.line, "a name is missing before a colon",
                     "Put quotes around a name such as null, or one with brackets in it.");
    }
    if (!mapping.keys.insert(key.text).second) {
      throw error_at(file_, key.line,
                     "duplicate key" + (may_hold_password(key.text) ? "" : " " + key.text),
                     "Join the two entries into one.");
    }
  }

  void merge(YamlNode from, Collection& into) const {
    if (from.kind != Kind::Mapping && from.kind != Kind::List) {
      throw error_at(file_, from.line, "<< takes a mapping or a list of mappings");
    }
    for (YamlNode& child : from.children) {
      if (from.kind == Kind::List) {
        merge(std::move(child), into);
      } else {
        into.merged.push_back(std::move(child));
      }
    }
  }

  std::string file_;
  YamlNode root_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, YamlNode> anchored_;
  std::size_t bytes_copied_ = 0;
};

std::string syntax_hint(const YAML::Exception& fault, const std::string& text) {
  std::istringstream lines(text);
  std::string line;
  for (int number = 0; number <= fault.mark.line; ++number) {
    std::getline(lines, line);
  }
  if (line.find('\t') < line.find_first_not_of(" \t")) {
    return "Indent with spaces, not tabs.";
  }
  if (fault.msg == YAML::ErrorMsg::EOF_IN_SCALAR) {
    return "A quote on this line or an earlier one is not closed.";
  }
  if (fault.msg.contains("anchor") || fault.msg.contains("alias")) {
    return "Put quotes around a name that starts with *.";
  }
  if (fault.msg.contains("flow") && line.contains("${")) {
    return "Between brackets or braces, put quotes around a value that has ${...} in it.";
  }
  return "Check the indentation, the brackets and the space after each colon.";
}

}  // namespace

YamlNode parse_yaml(std::string text, const std::filesystem::path& file) {
  // yaml-cpp lets an open quote swallow the rest of a file that ends in white space.
  text.erase(text.find_last_not_of(" \t\n") + 1);
  std::istringstream stream(text);
  TreeBuilder builder(file.string());
  try {
    YAML::Parser parser(stream);
    parser.HandleNextDocument(builder);
    YamlNode root = builder.take_root();
    if (parser.HandleNextDocument(builder)) {
      if (const YamlNode more = builder.take_root(); more.kind != YamlNode::Kind::Empty || parser) {
        throw error_at(file.string(), more.line, "a second YAML document starts here",
                       "Remove the --- before it, or line it up with the first key.");
      }
    }
    return root;
  } catch (const YAML::Exception& fault) {
    // What follows a colon in yaml-cpp's messages is taken from the file.
    throw error_at(file.string(), std::max(fault.mark.line, 0) + 1,
                   "not valid YAML: " + fault.msg.substr(0, fault.msg.find(':')),
                   syntax_hint(fault, text));
  }
}

}  // namespace martsync
