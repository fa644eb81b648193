#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "martsync/custom.h"

namespace martsync::custom {

/// Tables in memory, for tests. Change them between commands, not during one.
class MemorySource final : public Source {
 public:
  /// Adds the table, or replaces the one of its name.
  void put(Table table, std::vector<Row> rows = {}) {
    const std::string name = table.name;
    contents_[name] = {std::move(table), std::move(rows)};
  }
  std::vector<Row>& rows(const std::string& table) { return contents_.at(table).second; }

  std::vector<Table> tables() override {
    std::vector<Table> all;
    all.reserve(contents_.size());
    for (const auto& [name, content] : contents_) {
      all.push_back(content.first);
    }
    return all;
  }
  void read(const std::string& table, const std::function<void(const Row&)>& emit) override {
    std::ranges::for_each(rows(table), emit);
  }

 private:
  std::map<std::string, std::pair<Table, std::vector<Row>>> contents_;
};

}  // namespace martsync::custom
