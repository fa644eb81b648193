#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "connectors/warehouse.h"
#include "data/workers.h"
#include "load/masks.h"
#include "state/store.h"

namespace martsync {

/// The warehouse's tables, found as its engine finds them. Any thread may use it.
class StoredTables {
 public:
  explicit StoredTables(Warehouse& warehouse) : warehouse_(warehouse) { refresh(); }

  /// Reads the catalog again.
  void refresh();
  /// Tells of a table that an open transaction has made or altered, until the next `refresh`.
  void note(const StoredTable& table);
  void forget(const TableName& name);
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] std::optional<StoredTable> find(const TableName& name) const;
  /// Those in the schema of `prefix` whose names start with its name.
  [[nodiscard]] std::vector<TableName> starting_with(const TableName& prefix) const;
  [[nodiscard]] std::vector<StoredTable> with_foreign_keys() const;

 private:
  [[nodiscard]] TableName folded(const TableName& name) const;

  Warehouse& warehouse_;
  mutable std::mutex mutex_;
  std::map<TableName, StoredTable> tables_;
};

class Downstream;

/// What the tables of one source share while they are loaded.
struct LoadContext {
  Warehouse& warehouse;
  const Dialect& dialect;
  StateStore& store;
  StoredTables& stored;
  Workers& workers;
  Masker& masker;
  const Cancellation& cancellation;
  /// The instant that this run's changes are stamped with; it is after every earlier run's.
  Instant instant;
  Downstream* downstream = nullptr;  ///< Null where nothing is built from the copies.
};

}  // namespace martsync
