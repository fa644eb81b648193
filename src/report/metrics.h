#pragma once

#include <map>
#include <string>

#include "martsync/run_record.h"
#include "report/activity.h"
#include "report/health.h"

namespace martsync {

/// What the runs since the start of `serve` add up to.
struct Tally {
  void add(const RunRecord& run);

  std::map<std::string, std::int64_t> runs{{"ok", 0}, {"failed", 0}};  ///< By outcome.
  std::map<std::string, std::int64_t> rows{{"inserted", 0}, {"updated", 0}, {"deleted", 0}};
  std::map<std::string, std::int64_t> log_bytes;  ///< By source.
  std::map<std::string, RunRecord> last;          ///< By schedule, without their tables.
};

/// In Prometheus's text format.
std::string metrics_text(const Health& health, const Activity& activity, const Tally& tally);

}  // namespace martsync
