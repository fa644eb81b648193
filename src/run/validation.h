#pragma once

#include <functional>
#include <string>
#include <vector>

#include "connectors/dialect.h"
#include "load/request.h"
#include "project/project_settings.h"

/// The checks of a project that need its sources' catalogs. They come before anything is written.
namespace martsync {

/// Every table, view and query of the sources that answered.
struct Catalog {
  std::vector<const TableRequest*> all;
  std::vector<const TableRequest*> selected;
  std::vector<std::string> sources;  ///< Those that answered.
  bool complete = true;              ///< No source of the project is missing from it.
};

/// Throws a usage Error, with the file and line, for a table or column that is not there and never
/// was, and for settings that do not go together. `states` is called only when a name is missing.
void validate(const ProjectSettings& project, const Catalog& catalog,
              const std::function<const States&()>& states);

/// Throws a usage Error for a model whose name is a copy's, or another model's.
void check_model_names(const Dialect& dialect, const ProjectSettings& project,
                       const std::vector<TableRequest*>& selected);

/// Gives a fault to each table whose target is also another's.
void mark_collisions(const Dialect& dialect, const std::string& staging,
                     const std::vector<TableRequest*>& selected);

}  // namespace martsync
