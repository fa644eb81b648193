#pragma once

#include <compare>
#include <string>

namespace martsync {

/// A table in a source or a warehouse. The parts are as the catalog has them, unquoted.
struct TableName {
  std::string schema;
  std::string name;
  std::string database{};  ///< Empty for the database that we are connected to.

  [[nodiscard]] std::string text() const { return schema + "." + name; }
  [[nodiscard]] TableName with_suffix(const std::string& suffix) const {
    return {schema, name + suffix, database};
  }
  auto operator<=>(const TableName&) const = default;
};

}  // namespace martsync
