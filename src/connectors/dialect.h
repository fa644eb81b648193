#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "data/names.h"
#include "data/type.h"

namespace martsync {

/// How a warehouse spells what the standard leaves open. Arguments that stand for values are SQL.
class Dialect {
 public:
  using Expressions = std::vector<std::string>;

  struct Index {
    std::string name;
    bool is_key = false;  ///< Its columns are never NULL, and no two rows are alike in them.
    std::vector<std::string> columns{};
    std::vector<std::string> types{};  ///< Of the columns.
  };

  virtual ~Dialect() = default;

  [[nodiscard]] virtual std::string table(const TableName& name) const;
  /// The form in which the engine compares names: two with the same form collide.
  [[nodiscard]] virtual std::string folded(const std::string& name) const = 0;

  /// The column's type, spelled as the engine's catalog spells it.
  [[nodiscard]] virtual std::string type(const Column& column) const = 0;
  /// `after`, with the narrowest type that also holds every value of `before`, if there is one.
  [[nodiscard]] virtual std::optional<Column> widened(const Column& before,
                                                      const Column& after) const;

  /// What `same_key`, `same_row` and GROUP BY are given for a value of this type: more than the
  /// value, where the engine takes different values for equal.
  [[nodiscard]] virtual Expressions compared(const std::string& value,
                                             const std::string& /*type*/) const {
    return {value};
  }
  /// What `row_hash` is given for it.
  [[nodiscard]] virtual std::string hashed(const std::string& value,
                                           const std::string& /*type*/) const {
    return value;
  }
  /// Equality that the engine can join on, and that holds for two NULLs if `nullable`.
  [[nodiscard]] virtual std::string same_key(const std::string& a, const std::string& b,
                                             bool nullable) const = 0;
  /// Whether two rows are alike in every bit that a reader could see: 1.0 is not 1.00.
  [[nodiscard]] virtual std::string same_row(const Expressions& a, const Expressions& b) const = 0;
  /// Whether two values of this column's type mean the same; NULLs do. Here 1.0 is 1.00.
  [[nodiscard]] virtual std::string same_value(const Column& column, const std::string& a,
                                               const std::string& b) const {
    return same_row(compared(a, type(column)), compared(b, type(column)));
  }
  /// A short value that is equal for two rows just when `same_row` holds.
  [[nodiscard]] virtual std::string row_hash(const Expressions& row) const = 0;
  /// Hidden columns that together name one stored row for the length of a statement, if the
  /// engine has any.
  [[nodiscard]] virtual Expressions row_address() const = 0;

  /// `row_hash`, for a statement that changes a distributed table.
  [[nodiscard]] virtual std::string row_hash_on_shards(const Expressions& row) const {
    return row_hash(row);
  }
  /// Whether this type can pick a row's machine. Its equal values must be alike in every bit.
  [[nodiscard]] virtual bool shards_by(const std::string& /*type*/) const { return false; }
  /// A relation with at least these `columns` of `relation`, which a subquery can search for each
  /// row of any table, wherever the two are kept.
  [[nodiscard]] virtual std::string fetched(const std::string& relation,
                                            const std::string& /*columns*/) const {
    return relation;
  }

  /// A text as a literal.
  [[nodiscard]] virtual std::string literal(const std::string& text) const;
  /// `value`, which has the type of `from`, in the type of `to`. Anything becomes a blob by way of
  /// its text.
  [[nodiscard]] virtual std::string convert(const std::string& value, const Column& from,
                                            const Column& to) const = 0;
  /// Undoes `convert` to text, where that spells a value otherwise than a mask sees it; else empty.
  [[nodiscard]] virtual std::string from_text(const std::string& /*value*/,
                                              const std::string& /*type*/) const {
    return "";
  }
  /// A cast that gives NULL where the value does not convert. `try_cast_setup` comes first.
  [[nodiscard]] virtual std::string try_cast(const std::string& value,
                                             const std::string& type) const = 0;
  [[nodiscard]] virtual std::string try_cast_setup() const { return ""; }

  /// The instant at which the clocks of `zone`, an IANA name, show the timestamp `local`.
  [[nodiscard]] virtual std::string instant_of(const std::string& local,
                                               const std::string& zone) const;
  /// The reverse.
  [[nodiscard]] virtual std::string local_time(const std::string& instant,
                                               const std::string& zone) const;
  /// What AVG gives for exact numbers with this sum and count; empty unless that is so to the bit.
  [[nodiscard]] virtual std::string average(const std::string& /*sum*/,
                                            const std::string& /*count*/) const {
    return "";
  }

  /// Begins a statement that creates a table whose rows need not survive a crash.
  [[nodiscard]] virtual std::string create_scratch() const = 0;
  /// What goes between an INSERT's columns and its rows so that they beat generated values.
  [[nodiscard]] virtual std::string insert_overriding() const { return ""; }

  /// Creates a table that holds the result of `select`.
  [[nodiscard]] virtual std::string create_as(const TableName& name, const std::string& select,
                                              bool scratch) const;
  /// The same for a lasting table whose columns are `definition`, and take NULL.
  [[nodiscard]] virtual Expressions create_filled(const TableName& name,
                                                  const std::string& /*definition*/,
                                                  const std::string& select) const {
    return {create_as(name, select, false)};
  }
  /// Gives a view that exists another query, keeping its grants. Its columns may only be added to.
  [[nodiscard]] virtual Expressions replace_view(const TableName& name,
                                                 const std::string& select) const {
    return {"create or replace view " + table(name) + " as " + select};
  }
  /// In these two the table goes by the alias `t`. `from` may be empty.
  [[nodiscard]] virtual std::string update(const TableName& name, const std::string& assignments,
                                           const std::string& from, const std::string& where) const;
  [[nodiscard]] virtual std::string delete_from(const TableName& name, const std::string& from,
                                                const std::string& where) const;
  [[nodiscard]] virtual std::string first_rows(const std::string& select, int count) const;
  [[nodiscard]] virtual std::string add_column(const TableName& name, const std::string& column,
                                               const std::string& type) const;
  [[nodiscard]] virtual std::string rename_column(const TableName& name, const std::string& from,
                                                  const std::string& to) const;
  [[nodiscard]] virtual std::string rename_table(const TableName& name,
                                                 const std::string& to) const;
  /// Empty where the engine cannot index such columns.
  [[nodiscard]] virtual std::string create_index(const TableName& name, const Index& index) const;
  [[nodiscard]] virtual std::string drop_index(const TableName& name,
                                               const std::string& index) const;
  /// The statements that undo `create_index` for a key on these columns.
  [[nodiscard]] virtual Expressions drop_key(const TableName& name, const std::string& index,
                                             const std::vector<std::string>& columns) const;
  /// Puts off the checks of foreign keys to the commit, or makes them now; empty where that cannot
  /// be.
  [[nodiscard]] virtual std::string defer_constraints(bool /*deferred*/) const { return ""; }
};

}  // namespace martsync
