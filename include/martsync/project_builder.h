#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "martsync/project.h"

namespace martsync {

/// Builds a project from the keys of the project file, with no YAML to quote. Each value is taken
/// as it is: `${NAME}` means nothing here.
///
///     ProjectBuilder()
///         .set({"sources", "shop"}, url)
///         .set({"tables", "shop.orders", "history"}, "true")
///         .build();
class ProjectBuilder {
 public:
  using Keys = std::vector<std::string>;

  /// A later value under the same keys replaces an earlier.
  ProjectBuilder& set(Keys keys, std::string value);
  /// Adds an item to the list under these keys.
  ProjectBuilder& add(Keys keys, std::string item);

  /// Relative paths start from `folder`. An Error's line is the number of the call that is wrong.
  [[nodiscard]] Project build(const std::filesystem::path& folder = {},
                              Observer observer = {}) const;

 private:
  struct Entry {
    Keys keys;
    std::string text;
    bool is_item;
  };
  std::vector<Entry> entries_;
};

}  // namespace martsync
