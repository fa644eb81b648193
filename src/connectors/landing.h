#pragma once

#include <string>
#include <vector>

#include "connectors/warehouse.h"

namespace martsync {

/// The flag of a pushed row whose key is to go.
inline constexpr const char* delete_flag = "_delete";
/// The place of a row among those that arrived with it.
inline constexpr const char* line_column = "_martsync_line";

/// What the warehouse does, in the writer's own transaction, when anyone but martsync writes a
/// table.
struct Landing {
  struct Step {
    std::string sql;
    std::string fills{};  ///< The work table that it inserts into, if it does.
  };
  struct Block {
    std::string only_if{};  ///< A SELECT that must find a row; empty for always.
    std::string refusal{};  ///< If not empty, the write fails with this message.
    std::vector<Step> steps{};
  };

  TableName table;
  /// It takes no writes at all, if this is not empty. The rest is then unused.
  std::string refusal{};
  std::vector<std::string> columns{};
  /// Before the blocks run, these get the rows that were written, with `delete_flag` and
  /// `line_column`, and the rows that were replaced or deleted.
  std::string arrived{};
  std::string departed{};
  std::vector<Block> blocks{};
  std::vector<std::string> work_tables{};  ///< They are emptied afterwards.
};

/// A warehouse whose tables any client can write. One writer at a time gets through to a table, and
/// none while Warehouse::lock has it.
class TakesWrites {
 public:
  virtual ~TakesWrites() = default;

  /// Replaces whatever the table had.
  virtual void open_to_writers(Session& session, const Landing& landing) = 0;
  /// Whether all that `open_to_writers` made is there, and switched on.
  virtual bool is_open_to_writers(Session& session, const TableName& table) = 0;
  /// SQL for the instant of the write.
  [[nodiscard]] virtual std::string clock() const = 0;
};

}  // namespace martsync
