#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/database.h"
#include "project/settings.h"
#include "state/table_state.h"

namespace martsync {

class TableTransform;

/// A mask on one column, with its condition understood.
struct ColumnMask {
  Mask::Method with = Mask::Method::Redact;
  /// DuckDB's SQL on the source's columns: true for the rows to mask. Empty means every row.
  std::string applies{};
  Columns inputs{};        ///< The source columns that `applies` reads.
  bool repeatable = true;  ///< `applies` does not read the clock.
  MaskRecord record{};
};

/// The method of a MaskRecord that has one.
Mask::Method mask_method_named(const std::string& name);

/// A source column on its way to the warehouse.
struct CopiedColumn {
  Column source;  ///< Relayed, where it can be.
  Column staged;  ///< Its name and type after any rename and mask.
  std::optional<ColumnMask> mask{};
  std::shared_ptr<const TableTransform> transform{};  ///< The table's, which comes before any mask.
};

/// Masks rows in the in-process engine, which starts only when it is needed and never spills.
class Masker {
 public:
  Masker(std::string key, const Cancellation& cancellation)
      : key_(std::move(key)), cancellation_(cancellation) {}

  engine::Database& engine();

  /// Throws a usage Error for a condition that does not hold together over these source columns.
  ColumnMask understand(const Mask& mask, const Columns& source);

  /// SQL for `value`, which has any type but is not relayed, under the mask. NULL stays NULL.
  static std::string masked(Mask::Method with, const std::string& value);

  /// The staged form of `columns`; `read_source` gives any columns of the source's rows.
  Scan scan(const std::vector<CopiedColumn>& columns,
            const std::function<Scan(const Columns&)>& read_source);

 private:
  std::string key_;
  const Cancellation& cancellation_;
  std::once_flag started_;
  std::unique_ptr<engine::Database> engine_;
};

}  // namespace martsync
