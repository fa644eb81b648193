#pragma once

#include "martsync/dictionary_site.h"
#include "project/project_settings.h"
#include "run/control.h"

namespace martsync {

/// Reads the warehouse, and each source for its comments.
DictionarySite make_dictionary_site(const ProjectSettings& project, Control& control);

}  // namespace martsync
