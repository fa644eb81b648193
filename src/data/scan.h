#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "data/batch.h"
#include "martsync/error.h"

namespace martsync {

/// A stream of rows, for one thread at a time. It throws rather than end early.
class Rows {
 public:
  virtual ~Rows() = default;

  /// Fills `batch`, which is empty, with one row or more; false at the end.
  virtual bool next(Batch& batch) = 0;

  /// In place of `next`, where Scan::relayable: appends some rows to `bytes`, undecoded, and
  /// returns how many; 0 at the end.
  virtual std::size_t next_undecoded(std::string& /*bytes*/) {
    throw Error("these rows cannot be relayed");
  }
};

/// Rows that have not been read yet, in parts that can be read side by side, and more than once.
struct Scan {
  using Part = std::function<std::unique_ptr<Rows>()>;

  Columns columns;
  std::vector<Part> parts;
  /// Whole rows can be passed on undecoded to a warehouse of the same engine.
  bool relayable = false;
};

/// Thrown by a reader that met values which the declared type of their column does not hold,
/// though a wider type does. The table is then read again with these types.
struct NeedsWiderTypes : Error {
  explicit NeedsWiderTypes(std::map<std::string, Type> wider)
      : Error("column " + wider.begin()->first + " holds a value outside its type"),
        types(std::move(wider)) {}

  std::map<std::string, Type> types;
};

}  // namespace martsync
