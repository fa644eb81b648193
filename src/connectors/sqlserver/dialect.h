#pragma once

#include "connectors/dialect.h"
#include "connectors/sqlserver/server.h"

namespace martsync::sqlserver {

/// T-SQL. Text columns take the database's collation, as people who query them expect, so whatever
/// martsync compares, it compares by code point and by length.
class SqlServerDialect final : public Dialect {
 public:
  explicit SqlServerDialect(const Facts& facts)
      : is_babelfish_(facts.is_babelfish), folds_case_(facts.folds_case) {}

  [[nodiscard]] std::string folded(const std::string& name) const override;
  [[nodiscard]] std::string type(const Column& column) const override;
  [[nodiscard]] std::optional<Column> widened(const Column& before,
                                              const Column& after) const override;

  [[nodiscard]] Expressions compared(const std::string& value,
                                     const std::string& type) const override;
  [[nodiscard]] std::string hashed(const std::string& value,
                                   const std::string& type) const override;
  [[nodiscard]] std::string same_key(const std::string& a, const std::string& b,
                                     bool nullable) const override;
  [[nodiscard]] std::string same_row(const Expressions& a, const Expressions& b) const override;
  [[nodiscard]] std::string row_hash(const Expressions& row) const override;
  [[nodiscard]] Expressions row_address() const override { return {}; }

  [[nodiscard]] std::string literal(const std::string& text) const override;
  [[nodiscard]] std::string convert(const std::string& value, const Column& from,
                                    const Column& to) const override;
  [[nodiscard]] std::string try_cast(const std::string& value,
                                     const std::string& type) const override;

  [[nodiscard]] std::string create_scratch() const override { return "create table"; }
  [[nodiscard]] std::string create_as(const TableName& name, const std::string& select,
                                      bool scratch) const override;
  [[nodiscard]] Expressions create_filled(const TableName& name, const std::string& definition,
                                          const std::string& select) const override;
  [[nodiscard]] Expressions replace_view(const TableName& name,
                                         const std::string& select) const override;
  [[nodiscard]] std::string instant_of(const std::string& local,
                                       const std::string& zone) const override;
  [[nodiscard]] std::string local_time(const std::string& instant,
                                       const std::string& zone) const override;
  [[nodiscard]] std::string update(const TableName& name, const std::string& assignments,
                                   const std::string& from,
                                   const std::string& where) const override;
  [[nodiscard]] std::string delete_from(const TableName& name, const std::string& from,
                                        const std::string& where) const override;
  [[nodiscard]] std::string first_rows(const std::string& select, int count) const override;
  [[nodiscard]] std::string add_column(const TableName& name, const std::string& column,
                                       const std::string& type) const override;
  [[nodiscard]] std::string rename_column(const TableName& name, const std::string& from,
                                          const std::string& to) const override;
  [[nodiscard]] std::string rename_table(const TableName& name,
                                         const std::string& to) const override;
  [[nodiscard]] std::string create_index(const TableName& name, const Index& index) const override;
  [[nodiscard]] std::string drop_index(const TableName& name,
                                       const std::string& index) const override;
  [[nodiscard]] Expressions drop_key(const TableName& name, const std::string& index,
                                     const std::vector<std::string>& columns) const override;

 private:
  /// `value` as nvarchar(max), in a form that no other value of its type has.
  [[nodiscard]] std::string exact_text(const std::string& value, const std::string& type) const;

  bool is_babelfish_;
  bool folds_case_;
};

}  // namespace martsync::sqlserver
