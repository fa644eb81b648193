#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connectors/warehouse.h"
#include "data/instant.h"
#include "project/settings.h"

namespace martsync {

inline constexpr const char* deleted_at = "_deleted_at";
inline constexpr const char* valid_from = "_valid_from";
inline constexpr const char* valid_to = "_valid_to";

/// One step towards the shape that a table should have.
struct Alteration {
  /// A change of type takes more than one statement, so the session makes it.
  struct Retype {
    Column from;
    Column to;
  };
  std::string sql;
  std::optional<Retype> retype{};
};

/// A warehouse table that changes are applied to: a copy, or its history. It is described both as
/// it is and as its alterations will leave it, so that changes are found and guarded before any of
/// those is made. In SQL it goes by the alias `t`.
struct Target {
  struct Field {
    Column staged;
    std::string stored_type;  ///< Not the staged type where the user chose it, or it stayed wider.
    std::string as_is;        ///< SQL for its present value, in `stored_type`.

    /// Whether two values in `stored_type` are the same key.
    [[nodiscard]] std::string same_key(const Dialect& dialect, const std::string& a,
                                       const std::string& b) const;
  };

  TableName table;
  bool exists = false;
  std::vector<Field> fields{};
  /// martsync's other columns in it: those that the source no longer fills, and the marker.
  std::vector<Field> unfilled{};
  std::vector<std::string> key{};  ///< Empty for a bag of rows.
  Deletes deletes = Deletes::Hard;
  bool versioned = false;    ///< A history: a change closes one row and opens another.
  bool marks_as_is = false;  ///< It has the column that marks rows that are not live already.
  /// A row is changed by a delete and an insert: that is faster here, and the table has no other
  /// column or index that would suffer.
  bool replaces_rows = false;
  std::vector<Alteration> alterations{};
  Distribution distribution{};  ///< Its column goes by the name that the alterations leave it.

  [[nodiscard]] Columns columns() const;
  [[nodiscard]] const Field& field(const std::string& name) const;
  /// The column whose NULL says that a row is live; empty where every row is.
  [[nodiscard]] std::string marker() const;
  /// The condition for live rows, before the alterations; may be empty.
  [[nodiscard]] std::string live_as_is() const;
  /// The engine has no hidden columns, one of the table's own has the name of one, or they differ
  /// from machine to machine. So equal rows cannot be told apart.
  [[nodiscard]] bool hides_row_address(const Dialect& dialect) const;
  /// The same table, once altered.
  [[nodiscard]] Target altered() const;
  /// The same table with all that martsync keeps in it: `unfilled` are fields, and every row is
  /// live.
  [[nodiscard]] Target whole() const;

  /// `"a" integer, "b" text`, with the columns that martsync adds.
  [[nodiscard]] std::string definition(const Dialect& dialect) const;
  /// Whether the key of `t`, as it is, equals that of `other`, a table of the stored types.
  [[nodiscard]] std::string same_key(const Dialect& dialect, const std::string& other) const;
  /// The same for the whole row.
  [[nodiscard]] std::string same_row(const Dialect& dialect, const std::string& other) const;
  /// The hash of the row of `t`, as it is, or else of `other`.
  [[nodiscard]] std::string row_hash(const Dialect& dialect, const std::string& other = "") const;
  /// Reads the live rows, as they are, in the staged types.
  [[nodiscard]] TableRead read(const Dialect& dialect, const std::vector<std::string>& names) const;
  /// Reads a scratch table that has these columns in the stored types, in the staged types.
  [[nodiscard]] TableRead read_scratch(const Dialect& dialect, const TableName& scratch,
                                       const std::vector<std::string>& names) const;
};

/// `alias."a", alias."b"`, one by one; with no alias, the bare names.
Dialect::Expressions qualified(const std::string& alias, const std::vector<std::string>& names);

std::string instant_sql(const Dialect& dialect, Instant instant);

/// SQL that names a row for people, as `id = 7, line = 2`.
std::string row_name_sql(const Dialect& dialect, const std::vector<std::string>& names,
                         const Dialect::Expressions& values);

void alter(Session& session, const TableName& table, const std::vector<Alteration>& alterations);

}  // namespace martsync
