#pragma once

#include <functional>
#include <string>

#include "load/reshape.h"
#include "load/table_load.h"
#include "model/build.h"

namespace martsync {

/// The table or view that holds a model: its columns, its indexes and its kept copies.
class Storage {
 public:
  /// `make_way` is called before a column or the whole of it goes, for views that stand on it.
  Storage(Build& build, TableState& state, std::function<void()> make_way)
      : build_(build), space_(build.space), state_(state), make_way_(std::move(make_way)) {}

  /// Fills in the columns of the Build from the state.
  void recall();
  /// The same for SQL that has the columns `given`, to which it alters what is there.
  void shape(const Columns& given, bool keeps_copy);
  /// Makes a view show its query, which has these columns. True if it had to be changed.
  bool shape_view(const Columns& given, bool edited);
  /// Notes a table that was just made or altered for the rest of the transaction.
  void announce();
  void create_indexes();

  [[nodiscard]] bool exists() const { return exists_; }
  [[nodiscard]] bool altered() const { return altered_; }
  /// The table that changes are written to.
  [[nodiscard]] TableName written() const;
  [[nodiscard]] Target target(bool null_keys) const;

 private:
  void claim();
  void drop();
  [[nodiscard]] Distribution wanted_distribution() const;

  void check_names(const Columns& columns) const;
  [[nodiscard]] Reshape follow(const Columns& wanted);
  void alter_table(const TableName& table, const Reshape& reshape);
  [[nodiscard]] TablePlan plan(const TableName& table) const;
  [[nodiscard]] std::vector<TableName> parts() const;

  Build& build_;
  Workspace& space_;
  TableState& state_;
  std::function<void()> make_way_;
  std::optional<TableState> before_;
  bool exists_ = true;
  bool altered_ = false;
};

}  // namespace martsync
