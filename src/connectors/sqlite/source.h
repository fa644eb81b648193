#pragma once

#include "connectors/registry.h"
#include "connectors/sqlite/database.h"

namespace martsync::sqlite {

class FileSnapshot : public Snapshot {
 public:
  /// Waits for one of its connections.
  virtual Lease<Database> reader() = 0;
};

std::unique_ptr<Database> open_to_read(const SourceOptions& options);

std::unique_ptr<Source> open_source(const SourceOptions& options);

}  // namespace martsync::sqlite
