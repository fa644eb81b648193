#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/scan.h"

namespace martsync {

/// Rows in memory, in no more room than their values take: a Batch has room for thousands however
/// few it holds. No column is carried as a list.
class FewRows {
 public:
  /// Each value's bytes, as a vector has them.
  using Row = std::vector<std::optional<std::string>>;

  explicit FewRows(Columns columns) : columns_(std::move(columns)) {}

  /// The values at `place` in `vectors`, one for each column.
  [[nodiscard]] Row row_at(const std::vector<Vector>& vectors, std::size_t place) const;
  void add(Row row) { rows_.push_back(std::move(row)); }
  /// The same rows, with just the columns at these places.
  [[nodiscard]] FewRows only(const std::vector<std::size_t>& places) const;

  [[nodiscard]] const Columns& columns() const { return columns_; }
  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  /// This must outlive the stream.
  [[nodiscard]] std::unique_ptr<Rows> read() const;

 private:
  Columns columns_;
  std::vector<Row> rows_;
};

}  // namespace martsync
