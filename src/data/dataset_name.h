#pragma once

#include <string>

#include "data/names.h"
#include "data/url.h"

namespace martsync {

/// A table as OpenLineage's conventions name it, so that other tools know it for the same one.
struct DatasetName {
  DatasetName(const Url& url, const TableName& table);

  std::string space;  ///< Its server or file. It holds no user and no password.
  std::string name;
};

}  // namespace martsync
