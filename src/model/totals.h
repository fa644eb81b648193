#pragma once

#include <string>
#include <vector>

#include "model/record.h"
#include "model/scope.h"

namespace martsync {

/// The sums and counts behind each group of a model, in its side table. A changed row adds its
/// share to them or takes it away, so the group's other rows are not read.
class Totals {
 public:
  /// Why the query's groups are worked out again instead, as far as its SQL shows; empty if not.
  static std::string why_not(const ModelQuery& query, const Dialect& dialect);

  Totals(Workspace& space, const TableName& model, const ModelQuery& query, ModelRecord& record)
      : space_(space),
        model_(model),
        of_(query),
        outline_(query.outline.value()),
        record_(record) {}

  /// Fills the side table from all rows, and returns a relation of the query's rows, whose columns
  /// are `given`. Empty where the totals would not be exact.
  std::string rebuild(const Columns& given);
  /// A SELECT of the shares of the rows that come from `tables[place]`, which `edits` replace by
  /// rows with a sign.
  [[nodiscard]] std::string shares(const Query::Edits& edits, std::size_t place) const;
  /// A SELECT of the keys in such shares.
  [[nodiscard]] std::string keys_in(const std::string& shares) const;
  /// Adds shares to the side table, and returns the query's rows in the scope, which holds their
  /// keys. Empty, with nothing changed, where a sum is no longer a finite number.
  std::string add(const std::vector<std::string>& shares, const Scope& scope, const Columns& given);

 private:
  /// A column of the side table.
  struct Part {
    std::string name;
    std::string value;  ///< In the query's terms.
    bool groups = false;
  };

  [[nodiscard]] std::vector<Part> parts() const;
  [[nodiscard]] std::vector<std::string> key() const;
  [[nodiscard]] std::string grouped(const Query::Edits& edits, const std::string& sign) const;
  [[nodiscard]] std::string finished(const std::string& totals, const Columns& given) const;

  Workspace& space_;
  const TableName& model_;
  const ModelQuery& of_;
  const Outline& outline_;
  ModelRecord& record_;
};

}  // namespace martsync
