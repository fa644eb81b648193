#pragma once

#include <fmt/format.h>

#include "connectors/dialect.h"
#include "data/sql_text.h"

namespace martsync::duckdb {

/// The name that the warehouse is attached under. Its file's stem would make `shop.orders`
/// ambiguous in shop.duckdb.
inline constexpr const char* catalog = "martsync_warehouse";

/// The condition on a listing of the catalog for what martsync can name: nothing in a nested
/// schema.
inline std::string in_own_schema() {
  return fmt::format(
      "schema_oid in (select oid from duckdb_schemas() where database_name = '{}' and "
      "parent_schema_oid is null)",
      catalog);
}

class DuckDbDialect final : public Dialect {
 public:
  [[nodiscard]] std::string table(const TableName& name) const override {
    return Dialect::table(
        {name.schema, name.name, name.database.empty() ? catalog : name.database});
  }
  [[nodiscard]] std::string folded(const std::string& name) const override {
    return lower_case(name);
  }
  [[nodiscard]] std::string type(const Column& column) const override {
    return column.relayed ? column.native : column.type.text();
  }
  [[nodiscard]] Expressions compared(const std::string& value,
                                     const std::string& type) const override {
    return {hashed(value, type)};
  }
  /// A model may have types that martsync does not carry.
  [[nodiscard]] std::string hashed(const std::string& value,
                                   const std::string& type) const override {
    return Type::parse(type) ? value : "cast(" + value + " as VARCHAR)";
  }

  [[nodiscard]] std::string same_key(const std::string& a, const std::string& b,
                                     bool nullable) const override {
    return a + (nullable ? " is not distinct from " : " = ") + b;
  }
  [[nodiscard]] std::string same_row(const Expressions& a, const Expressions& b) const override {
    return row_hash(a) + " = " + row_hash(b);
  }
  [[nodiscard]] std::string row_hash(const Expressions& row) const override {
    return "martsync_hash(" + join(row) + ")";
  }
  [[nodiscard]] Expressions row_address() const override { return {"rowid"}; }

  [[nodiscard]] std::string convert(const std::string& value, const Column& /*from*/,
                                    const Column& to) const override {
    return to.type.is(Kind::Blob) ? fmt::format("encode(cast({} as VARCHAR))", value)
                                  : fmt::format("cast({} as {})", value, type(to));
  }
  [[nodiscard]] std::string try_cast(const std::string& value,
                                     const std::string& type) const override {
    return fmt::format("try_cast({} as {})", value, type);
  }
  [[nodiscard]] std::string create_scratch() const override { return "create table"; }
  [[nodiscard]] std::string create_as(const TableName& name, const std::string& select,
                                      bool scratch) const override {
    return name.database == "temp" ? "create temp table " + table(name) + " as " + select
                                   : Dialect::create_as(name, select, scratch);
  }

  [[nodiscard]] std::string average(const std::string& sum,
                                    const std::string& count) const override {
    return "martsync_average(" + sum + ", " + count + ")";
  }

  // A cast goes through ICU's calendar, which takes many times as long.
  [[nodiscard]] std::string instant_of(const std::string& local,
                                       const std::string& zone) const override {
    return zone == "UTC" ? "make_timestamptz(epoch_us(" + local + "))"
                         : Dialect::instant_of(local, zone);
  }
  [[nodiscard]] std::string local_time(const std::string& instant,
                                       const std::string& zone) const override {
    return zone == "UTC" ? "make_timestamp(epoch_us(" + instant + "))"
                         : Dialect::local_time(instant, zone);
  }
};

}  // namespace martsync::duckdb
