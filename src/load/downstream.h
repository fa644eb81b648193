#pragma once

#include <functional>
#include <string>
#include <vector>

#include "load/table_load.h"

namespace martsync {

/// What is built from the copies, and commits with them. For one attempt to publish, the calls are
/// `begin`, `write` for each table that changes, `finish`, and then `committed` or `rolled_back`.
class Downstream {
 public:
  virtual ~Downstream() = default;

  /// Columns of this table that are worth an index, in lower case. It need not have them.
  [[nodiscard]] virtual std::vector<std::string> looked_up(const TableName& table) const = 0;
  /// The copy has failed in this run, so what is built from it stays as it is.
  virtual void hold_back(const TableName& copy) = 0;

  /// The transaction is open, and has written nothing.
  virtual void begin(LoadContext& context, Session& session,
                     const std::vector<TableLoad*>& loads) = 0;
  /// Calls `apply`, which writes `changes` to `target`.
  virtual void write(const Target& target, const ChangeSet& changes,
                     const std::function<void()>& apply) = 0;
  /// In the place of `write`, for a table that is written in several steps.
  virtual void write_in_steps(const TableName& table) = 0;
  /// Every copy has been written.
  virtual void finish() = 0;
  virtual void committed() = 0;
  /// True if it `takes_blame` and the failure was its own: another attempt will not meet it.
  virtual bool rolled_back(bool takes_blame) = 0;
};

}  // namespace martsync
