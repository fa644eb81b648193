#pragma once

#include <memory>
#include <vector>

#include "load/context.h"
#include "project/project_settings.h"
#include "run/control.h"

namespace martsync {

/// The warehouse, made ready for work on some of its tables: locked, its state and catalog read.
struct Workbench {
  /// With no `locked` tables given, nothing is locked, created or to be written.
  Workbench(const ProjectSettings& project, Warehouse& warehouse,
            const std::optional<std::vector<TableName>>& locked, std::size_t threads,
            Control& control);

  /// Removes overwritten values from storage for the tables that need it, and records that.
  void erase_old_values(const std::vector<TableName>& targets);

  /// Lets the project's readers read every table that their schemas have now.
  void grant(const ProjectSettings& project);

  /// Holds the locks, and publishes: so a run that has lost its locks cannot.
  std::unique_ptr<Session> owner;
  SharedWarehouse* shared;  ///< May be null.
  StateStore store;
  States states;
  StoredTables stored;
  Workers workers;
  Masker masker;
  LoadContext context;
};

}  // namespace martsync
