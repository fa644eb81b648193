#pragma once

#include <set>
#include <string>
#include <vector>

#include "load/request.h"
#include "model/graph.h"

namespace martsync {

/// The tables and models that the names on a command line stand for.
class Choice {
 public:
  Choice(const ProjectSettings& project, const Graph& graph, const std::vector<std::string>& names);

  /// Whether any of its tables could be meant.
  [[nodiscard]] bool may_need(const SourceSettings& source) const;
  [[nodiscard]] bool names_exactly(const TableRequest& table) const;
  /// Whether the table is meant. If so, `NAME+` adds the models that are built from it.
  bool take(const TableRequest& table);
  [[nodiscard]] const std::set<const Model*>& models() const { return models_; }
  /// Throws a usage Error for a name that was no model's, and that no table was taken by.
  void check_all_found(std::vector<std::string> tables) const;

  bool everything;  ///< No name was given.

 private:
  struct Name {
    std::string pattern;
    bool with_dependants;
    bool found;
  };

  void add_dependants(const TableName& table);

  const ProjectSettings& project_;
  const Graph& graph_;
  std::vector<Name> names_;  ///< Those that may be tables'.
  std::vector<Input> needed_;
  std::set<const Model*> models_;
};

}  // namespace martsync
