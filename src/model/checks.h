#pragma once

#include <string>

#include "model/workspace.h"

namespace martsync {

/// Throws an Error with the code "check", and some of the rows, at the first check that the model
/// fails. Where `written` is a relation, its other rows are known to pass.
void run_checks(Workspace& space, const Model& model, const std::string& written);

}  // namespace martsync
