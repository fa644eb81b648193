#pragma once

#include <memory>

#include "connectors/source.h"
#include "martsync/cancellation.h"
#include "martsync/custom.h"

namespace martsync {

/// A program's own source, as a connector. `given` is null where no program has provided it.
std::unique_ptr<Source> open_custom_source(std::shared_ptr<custom::Source> given,
                                           const Cancellation& cancellation);

}  // namespace martsync
