#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "connectors/project_view.h"
#include "connectors/source.h"
#include "connectors/warehouse.h"
#include "data/url.h"
#include "martsync/cancellation.h"
#include "martsync/custom.h"

namespace martsync {

struct SourceOptions {
  Url url;
  std::size_t connections;            ///< The most that may be open at once.
  std::chrono::milliseconds timeout;  ///< The longest that the source may be silent.
  const Cancellation& cancellation;
  std::shared_ptr<ProjectView> project{};
  /// `connections` is no limit of the user's, so one more may be opened for a moment.
  bool may_open_one_more = false;
  std::shared_ptr<custom::Source> provided{};  ///< For a custom source.
};

struct WarehouseOptions {
  enum class Access : std::uint8_t {
    Write,
    Inspect,  ///< Changes nothing; a warehouse that does not exist yet looks empty.
    Query,    ///< Changes nothing; the warehouse must exist.
  };

  Url url;
  Access access;
  std::string staging;
  const Cancellation& cancellation;
  bool waits = true;  ///< For another program to let go of a file, within a bound.
};

/// Connects, with the connector that the URL calls for.
std::unique_ptr<Source> open_source(const SourceOptions& options);
std::unique_ptr<Warehouse> open_warehouse(const WarehouseOptions& options);

/// An embedded warehouse that another process holds, to read only. `ask` has that process run
/// Warehouse::query_for_guest.
std::unique_ptr<Warehouse> open_as_guest(const WarehouseOptions& options,
                                         std::function<void(const GuestQuery&)> ask);

}  // namespace martsync
