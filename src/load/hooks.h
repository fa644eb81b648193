#pragma once

#include <string>
#include <vector>

#include "connectors/warehouse.h"
#include "project/settings.h"

namespace martsync {

/// Runs a user's statements in the open transaction. `which` is "before" or "after".
inline void run_hooks(Session& session, const std::vector<Mention>& hooks,
                      const std::string& which) {
  for (const Mention& hook : hooks) {
    try {
      session.execute_within(hook.text);
    } catch (const Error& error) {
      throw error.about("its " + which + " hook at " + hook.place + " failed");
    }
  }
}

}  // namespace martsync
