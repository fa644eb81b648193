#pragma once

#include <string>

#include "model/workspace.h"

namespace martsync {

/// A relation with a row for each of the calendar's days, and one for the unknown day.
std::string calendar_days(Workspace& space, const ModelSettings& calendar);

}  // namespace martsync
