#pragma once

#include <functional>
#include <memory>
#include <string>

#include "engine/database.h"
#include "load/request.h"

namespace martsync {

/// A program's transform, fitted to one table.
class TableTransform {
 public:
  /// Null for a table with no transform. Throws where it has not been provided, or does not fit.
  static std::shared_ptr<const TableTransform> of(const TableRequest& request,
                                                  const Columns& source);

  [[nodiscard]] bool writes(const std::string& column) const;
  /// Changes with anything that may change its results.
  [[nodiscard]] std::string fingerprint() const;

  /// The source columns `wanted`, rewritten; `read` gives any columns of the source's rows.
  [[nodiscard]] Scan scan(engine::Database& engine, const Columns& wanted,
                          const std::function<Scan(const Columns&)>& read) const;

 private:
  class RewrittenRows;

  std::string name_;
  std::shared_ptr<const custom::Transform> transform_;
  Columns seen_;  ///< Those that it writes come first.
  std::size_t written_ = 0;
};

}  // namespace martsync
