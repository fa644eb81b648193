#include "model/way.h"

namespace martsync {

std::string Ways::why_unsteady(const Model& model, const Inputs& inputs, Session& session) {
  for (const ModelQuery& of : model.queries) {
    if (!of.query.why_unsteady.empty()) {
      return of.query.why_unsteady;
    }
  }
  for (const Input& input : model.inputs) {
    if (input.role != Input::Role::Checked && !inputs.is_tracked(input)) {
      return "it reads " + (input.name.schema.empty() ? input.written.name : input.written.text()) +
             ", which martsync does not track";
    }
  }
  const std::string function = function_of(model, FunctionKind::Unsteady, session);
  return function.empty() ? "" : "it calls " + function + ", which may read the clock or a table";
}

std::string Ways::why_recomputed(const Model& model, const Inputs& inputs, Session& session) {
  if (std::string why = why_unsteady(model, inputs, session); !why.empty()) {
    return why;
  }
  for (const ModelQuery& of : model.queries) {
    if (!of.outline) {
      return of.why_no_outline;
    }
  }
  if (!model.settings->table.before.empty()) {
    return "it has a before hook";
  }
  const std::string function = function_of(model, FunctionKind::OverRows, session);
  return function.empty() ? "" : "it calls " + function + ", which may work on several rows";
}

std::string Ways::function_of(const Model& model, FunctionKind kind, Session& session) {
  for (const ModelQuery& of : model.queries) {
    for (const std::string& name : of.query.rare_functions) {
      if (!functions_.contains(name)) {
        functions_[name] = session.function_kind(name);
      }
      if (functions_[name] == kind) {
        return name;
      }
    }
  }
  return "";
}

}  // namespace martsync
