#pragma once

#include "project/model_settings.h"
#include "project/option.h"

namespace martsync {

const Options<ModelSettings>& model_options();

/// Reads one entry under `models:`.
ModelSettings read_model(const Value& entry);

/// Throws a usage Error unless each of a fact's dimensions is among `models`, and fits.
void check_lookups(const ModelSettings& fact, const std::vector<ModelSettings>& models);

}  // namespace martsync
