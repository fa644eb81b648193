#pragma once

#include <optional>
#include <string>
#include <vector>

#include "martsync/results.h"
#include "project/project_settings.h"
#include "report/alert.h"

namespace martsync {

/// How a project stands at one instant.
struct Health {
  Instant at;
  std::vector<TableStatus> tables;  ///< As last seen, where the warehouse is `unread`.
  std::optional<Error> unread;
  std::vector<Alert> faults;  ///< Those that are open.
  std::string why_unsent;

  /// Adds what the local files say to what the warehouse did.
  static Health of(const ProjectSettings& project, Instant at, std::vector<TableStatus> tables,
                   std::optional<Error> unread);

  /// One line for each thing that is wrong; none if all is well.
  [[nodiscard]] std::vector<std::string> problems() const;
};

/// Whether a table's status tells of such a fault too.
bool shows_in_status(const Alert& fault);

}  // namespace martsync
