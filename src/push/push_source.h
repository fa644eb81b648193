#pragma once

#include <memory>

#include "connectors/source.h"
#include "project/project_settings.h"

namespace martsync {

/// A source that writes to us. It has the tables that the project declares, and no rows to read.
std::unique_ptr<Source> open_push_source(const ProjectSettings& project,
                                         const SourceSettings& source);

}  // namespace martsync
