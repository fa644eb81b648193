#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace martsync {

/// A value in a YAML file, with its aliases and `<<` merges resolved.
struct YamlNode {
  enum class Kind : std::uint8_t { Empty, Text, List, Mapping };

  Kind kind = Kind::Empty;
  int line = 1;     ///< For a value in a mapping, the line of its key.
  std::string key;  ///< What it stands under, if it is in a mapping.
  std::string text;
  std::vector<YamlNode> children;  ///< In file order.
};

/// Reads the text of a file of one document. Throws a usage Error with the file and line for bad
/// syntax, a repeated key, or nesting or aliases beyond what any project needs. It quotes no value.
YamlNode parse_yaml(std::string text, const std::filesystem::path& file);

}  // namespace martsync
