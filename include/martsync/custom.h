#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

/// A program's own sources and transforms. What one of them throws fails only the table at hand.
namespace martsync::custom {

using Null = std::monostate;

/// A decimal, a date, a time or a UUID is text: "12.50", "2027-01-31 09:30:00+01". A value that its
/// column's type does not hold exactly fails the table; only `real` and `double` round.
using Cell = std::variant<Null, bool, std::int64_t, double, std::string>;
using Row = std::vector<Cell>;

struct Column {
  std::string name;
  std::string type;  ///< As under `types:` in a project file: "bigint", "text", "decimal(12,2)".
};

struct Table {
  std::string name;
  std::vector<Column> columns;
  std::vector<std::string> key{};  ///< With none, the table is a bag of rows.
};

/// Gives whole tables; martsync finds what has changed in them. Calls come one at a time, but not
/// all from one thread.
class Source {
 public:
  virtual ~Source() = default;

  virtual std::vector<Table> tables() = 0;

  /// Calls `emit` with every row, and throws rather than end early: a row that is left out counts
  /// as deleted. `emit` throws when the run stops, and that must be let through.
  virtual void read(const std::string& table, const std::function<void(const Row&)>& emit) = 0;
};

/// Rewrites columns on their way to the warehouse, before any mask. A row may pass more than once,
/// in any batch, so its result must depend on nothing but itself. Several threads call it at once.
class Transform {
 public:
  virtual ~Transform() = default;

  /// When this changes, the next sync passes every row through again.
  [[nodiscard]] virtual std::string version() const = 0;

  /// By their names in the source. They keep their types, and none is in the key or is the cursor.
  [[nodiscard]] virtual std::vector<std::string> writes() const = 0;
  /// More columns that it needs to see, even ones that are not copied.
  [[nodiscard]] virtual std::vector<std::string> reads() const { return {}; }

  /// Each row has the cells of `writes` and then those of `reads`. The rows keep their order.
  virtual void apply(std::vector<Row>& rows) const = 0;
};

}  // namespace martsync::custom
