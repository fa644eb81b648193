#include "load/context.h"

namespace martsync {

void StoredTables::refresh() {
  // Read under the lock, so that an older listing cannot replace a newer one.
  const std::scoped_lock lock(mutex_);
  tables_.clear();
  for (StoredTable& table : warehouse_.tables()) {
    const TableName name = folded(table.name);
    tables_.emplace(name, std::move(table));
  }
}

void StoredTables::note(const StoredTable& table) {
  const std::scoped_lock lock(mutex_);
  tables_.insert_or_assign(folded(table.name), table);
}

void StoredTables::forget(const TableName& name) {
  const std::scoped_lock lock(mutex_);
  tables_.erase(folded(name));
}

std::vector<std::string> StoredTables::names() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> names;
  names.reserve(tables_.size());
  for (const auto& [name, table] : tables_) {
    names.push_back(table.name.text());
  }
  return names;
}

std::optional<StoredTable> StoredTables::find(const TableName& name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = tables_.find(folded(name));
  return found == tables_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<TableName> StoredTables::starting_with(const TableName& prefix) const {
  const std::scoped_lock lock(mutex_);
  const TableName start = folded(prefix);
  std::vector<TableName> names;
  for (auto each = tables_.lower_bound(start);
       each != tables_.end() && each->first.schema == start.schema &&
       each->first.name.starts_with(start.name);
       ++each) {
    names.push_back(each->second.name);
  }
  return names;
}

std::vector<StoredTable> StoredTables::with_foreign_keys() const {
  const std::scoped_lock lock(mutex_);
  std::vector<StoredTable> tables;
  for (const auto& [name, table] : tables_) {
    if (!table.foreign_keys.empty()) {
      tables.push_back(table);
    }
  }
  return tables;
}

TableName StoredTables::folded(const TableName& name) const {
  return {warehouse_.dialect().folded(name.schema), warehouse_.dialect().folded(name.name)};
}

}  // namespace martsync
