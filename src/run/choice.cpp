#include "run/choice.h"

#include <algorithm>

#include "run/selection.h"

namespace martsync {

Choice::Choice(const ProjectSettings& project, const Graph& graph,
               const std::vector<std::string>& names)
    : everything(names.empty()), project_(project), graph_(graph) {
  for (std::string pattern : everything ? std::vector<std::string>{"*"} : names) {
    const bool with_inputs = pattern.starts_with('+');
    pattern.erase(0, with_inputs ? 1 : 0);
    Name name{pattern, pattern.ends_with('+'), everything};
    name.pattern.resize(pattern.size() - (name.with_dependants ? 1 : 0));
    for (const Model& model : graph.models()) {
      if (!matches(name.pattern, model.name())) {
        continue;
      }
      name.found = true;
      models_.insert(&model);
      if (name.with_dependants) {
        add_dependants(model.target());
      }
      if (with_inputs) {
        std::ranges::copy(graph.needed_by(model), std::back_inserter(needed_));
      }
    }
    if (!name.found || is_glob(name.pattern)) {
      names_.push_back(name);
    }
  }
  for (const Model& model : graph.models()) {
    if (std::erase_if(needed_, [&](const Input& input) { return input.may_be(model.target()); }) >
        0) {
      models_.insert(&model);
    }
  }
}

bool Choice::may_need(const SourceSettings& source) const {
  const auto may_be_its = [&](const std::string& name) {
    const auto leads = [&](const SourceSettings& each) {
      return name.starts_with(each.name + ".");
    };
    return leads(source) || std::ranges::none_of(project_.sources, leads);
  };
  return std::ranges::any_of(names_, may_be_its, &Name::pattern) ||
         std::ranges::any_of(needed_,
                             [&](const Input& input) { return may_be_its(input.written.text()); });
}

bool Choice::names_exactly(const TableRequest& table) const {
  return std::ranges::any_of(names_, [&](const Name& name) {
    return !is_glob(name.pattern) && covers(name.pattern, table, false);
  });
}

bool Choice::take(const TableRequest& table) {
  bool taken =
      std::ranges::any_of(needed_, [&](const Input& input) { return input.may_be(table.target); });
  for (Name& name : names_) {
    if (covers(name.pattern, table, false) || name.pattern == table.target.text() ||
        (name.pattern.starts_with('*') && covers(name.pattern, table, true))) {
      taken = name.found = true;
      if (name.with_dependants) {
        add_dependants(table.target);
      }
    }
  }
  return taken;
}

void Choice::check_all_found(std::vector<std::string> tables) const {
  const auto lost = std::ranges::find(names_, false, &Name::found);
  if (lost != names_.end()) {
    std::ranges::transform(graph_.models(), std::back_inserter(tables), &Model::name);
    throw Error::usage("the project has no table " +
                           (graph_.models().empty() ? lost->pattern : "or model " + lost->pattern),
                       did_you_mean(lost->pattern, tables));
  }
}

void Choice::add_dependants(const TableName& table) {
  const std::vector<const Model*> built = graph_.built_from({table});
  models_.insert(built.begin(), built.end());
}

}  // namespace martsync
