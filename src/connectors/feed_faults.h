#pragma once

#include "connectors/change_feed.h"

namespace martsync {

/// Runs `step`, and returns what it throws unless that concerns every table.
template <typename Step>
std::optional<Error> fault_of(const Step& step) {
  try {
    step();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.spreads || error.cause == Error::Cause::Cancelled) {
      throw;
    }
    return error;
  }
}

/// Runs `step` for each table, and returns what it throws for that table alone.
template <typename Step>
ChangeFeed::Faults faults_of(const std::vector<Followed>& tables, const Step& step) {
  ChangeFeed::Faults faults;
  for (const Followed& table : tables) {
    if (const std::optional<Error> fault = fault_of([&] { step(table); })) {
      faults.emplace(table.table.name, *fault);
    }
  }
  return faults;
}

}  // namespace martsync
