#pragma once

#include <map>
#include <string>

#include "model/workspace.h"

namespace martsync {

/// Decides how each model is kept up, from its SQL and what the warehouse says of its names.
class Ways {
 public:
  /// Why its rows can change with no change that martsync sees; empty if they cannot.
  std::string why_unsteady(const Model& model, const Inputs& inputs, Session& session);
  /// Why any change of an input has all its rows worked out again; empty if none does.
  std::string why_recomputed(const Model& model, const Inputs& inputs, Session& session);

 private:
  /// The first of its functions that is of this kind; empty if there is none.
  std::string function_of(const Model& model, FunctionKind kind, Session& session);

  std::map<std::string, FunctionKind> functions_;
};

}  // namespace martsync
