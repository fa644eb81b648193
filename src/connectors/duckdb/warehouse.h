#pragma once

#include "connectors/registry.h"

namespace martsync::duckdb {

std::unique_ptr<Warehouse> open_warehouse(const WarehouseOptions& options,
                                          std::function<void(const GuestQuery&)> ask = {});

}  // namespace martsync::duckdb
