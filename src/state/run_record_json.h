#pragma once

#include <nlohmann/json_fwd.hpp>

#include "martsync/run_record.h"

namespace martsync {

/// All that the run log takes of a run.
void to_json(nlohmann::json& json, const RunRecord& run);
void from_json(const nlohmann::json& json, RunRecord& run);

}  // namespace martsync
