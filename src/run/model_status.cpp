#include "run/model_status.h"

#include <fmt/format.h>

#include "data/sql_text.h"
#include "model/graph.h"
#include "model/record.h"

namespace martsync {
namespace {

/// For a big dimension: the tracked columns that open many of its versions.
std::string advice_on(const TableState& state) {
  constexpr std::int64_t big = 1'000'000;
  const ModelRecord record = ModelRecord::of(state);
  std::int64_t most = 0;
  for (const auto& [column, versions] : record.versions) {
    most = std::max(most, versions);
  }
  std::vector<std::string> fast;
  for (const auto& [column, versions] : record.versions) {
    if (versions * 4 >= most) {
      fast.push_back(fmt::format("{} ({})", column, with_commas(versions)));
    }
  }
  return state.rows <= big || most == 0
             ? ""
             : "it has over a million rows, and most versions were opened by " + join(fast) +
                   ". A mini-dimension of those columns would stop its growth";
}

class Lateness {
 public:
  Lateness(const ProjectSettings& project, const States& states)
      : project_(project), states_(states) {}

  /// Why the model, or one that it is built from, is behind; empty if none is.
  const std::string& of(const ModelSettings& model) {
    const auto [known, is_new] = reasons_.try_emplace(model.target);
    std::string& why = known->second;
    if (!is_new) {
      return why;
    }
    const auto state = states_.find(model.target);
    const ModelRecord record =
        state == states_.end() ? ModelRecord{} : ModelRecord::of(state->second);
    const std::string fingerprint = fingerprint_of(model, project_);
    if (model.kind != ModelKind::View || record.fingerprint != fingerprint) {
      why = why_behind(model, fingerprint, project_.timezone, states_, now());
    }
    for (const auto& [name, changed_at] : record.inputs) {
      const TableName input{name.first, name.second};
      const auto parent = std::ranges::find(project_.models, input, &ModelSettings::target);
      if (const auto found = states_.find(input);
          why.empty() && found != states_.end() && found->second.error) {
        why = input.text() + " has failed";
      } else if (why.empty() && parent != project_.models.end() && !of(*parent).empty()) {
        why = input.text() + " is behind";
      }
    }
    return why;
  }

 private:
  const ProjectSettings& project_;
  const States& states_;
  std::map<TableName, std::string> reasons_;
};

}  // namespace

void judge_models(const ProjectSettings& project, const States& states,
                  std::vector<TableStatus>& tables) {
  Lateness lateness(project, states);
  for (const ModelSettings& model : project.models) {
    const auto status = std::ranges::find(tables, model.name.text, &TableStatus::target);
    const auto state = states.find(model.target);
    if (status == tables.end() || state == states.end()) {
      tables.push_back({{model.name.text, model.name.text}, "never synced"});
      continue;
    }
    const std::string& why = lateness.of(model);
    if (status->state == "ok" && !why.empty()) {
      status->state = "behind";
    }
    for (const std::string& note : {state->second.error ? "" : why, advice_on(state->second)}) {
      if (!note.empty()) {
        status->notes.push_back(note);
      }
    }
    if (model.kind == ModelKind::View) {
      status->rows.reset();
    }
  }
}

}  // namespace martsync
