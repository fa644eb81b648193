#include "martsync/project_builder.h"

#include <algorithm>

#include "project/project_settings.h"
#include "project/yaml_tree.h"

namespace martsync {
namespace {

std::string without_variables(std::string text) {
  for (std::size_t at = text.find("${"); at != std::string::npos; at = text.find("${", at + 3)) {
    text.insert(at, "$");
  }
  return text;
}

void become(YamlNode& node, YamlNode::Kind kind) {
  if (node.kind != kind) {
    node = {kind, node.line, node.key};
  }
}

}  // namespace

ProjectBuilder& ProjectBuilder::set(Keys keys, std::string value) {
  entries_.push_back({std::move(keys), std::move(value), false});
  return *this;
}

ProjectBuilder& ProjectBuilder::add(Keys keys, std::string item) {
  entries_.push_back({std::move(keys), std::move(item), true});
  return *this;
}

Project ProjectBuilder::build(const std::filesystem::path& folder, Observer observer) const {
  YamlNode root;
  int line = 0;
  for (const Entry& entry : entries_) {
    ++line;
    YamlNode* node = &root;
    for (const std::string& key : entry.keys) {
      become(*node, YamlNode::Kind::Mapping);
      const auto known = std::ranges::find(node->children, key, &YamlNode::key);
      node = known != node->children.end()
                 ? &*known
                 : &node->children.emplace_back(YamlNode{.line = line, .key = key});
    }
    if (entry.is_item) {
      become(*node, YamlNode::Kind::List);
      node = &node->children.emplace_back();
    }
    *node = {YamlNode::Kind::Text, line, node->key, without_variables(entry.text)};
  }
  return {ProjectSettings::read(root, folder / ProjectSettings::no_file), std::move(observer)};
}

}  // namespace martsync
