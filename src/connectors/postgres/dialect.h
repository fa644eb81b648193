#pragma once

#include "connectors/dialect.h"

namespace martsync::postgres {

class PostgresDialect : public Dialect {
 public:
  [[nodiscard]] std::string folded(const std::string& name) const override { return name; }
  [[nodiscard]] std::string type(const Column& column) const override;
  [[nodiscard]] std::optional<Column> widened(const Column& before,
                                              const Column& after) const override;

  [[nodiscard]] std::string same_key(const std::string& a, const std::string& b,
                                     bool nullable) const override;
  [[nodiscard]] std::string same_row(const Expressions& a, const Expressions& b) const override;
  [[nodiscard]] std::string same_value(const Column& column, const std::string& a,
                                       const std::string& b) const override {
    return type(column).starts_with("numeric") ? a + " is not distinct from " + b
                                               : same_row({a}, {b});
  }
  [[nodiscard]] std::string row_hash(const Expressions& row) const override;
  [[nodiscard]] Expressions row_address() const override { return {"tableoid", "ctid"}; }

  [[nodiscard]] std::string convert(const std::string& value, const Column& from,
                                    const Column& to) const override;
  [[nodiscard]] std::string from_text(const std::string& value,
                                      const std::string& type) const override {
    return "cast(" + value + " as " + type + ")";
  }
  [[nodiscard]] std::string try_cast(const std::string& value,
                                     const std::string& type) const override;
  [[nodiscard]] std::string try_cast_setup() const override;

  [[nodiscard]] std::string average(const std::string& sum,
                                    const std::string& count) const override {
    return "(cast(" + sum + " as numeric) / " + count + ")";
  }
  [[nodiscard]] std::string create_scratch() const override { return "create unlogged table"; }
  [[nodiscard]] std::string insert_overriding() const override {
    return " overriding system value";
  }
  [[nodiscard]] std::string defer_constraints(bool deferred) const override {
    return deferred ? "set constraints all deferred" : "set constraints all immediate";
  }
};

}  // namespace martsync::postgres
