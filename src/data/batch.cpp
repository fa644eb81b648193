#include "data/batch.h"

#include <algorithm>
#include <array>
#include <new>

#include "martsync/error.h"

namespace martsync {
namespace {

/// In the order of Kind.
constexpr std::array<duckdb_type, 17> type_ids{
    DUCKDB_TYPE_BOOLEAN,  DUCKDB_TYPE_SMALLINT, DUCKDB_TYPE_INTEGER,   DUCKDB_TYPE_BIGINT,
    DUCKDB_TYPE_FLOAT,    DUCKDB_TYPE_DOUBLE,   DUCKDB_TYPE_DECIMAL,   DUCKDB_TYPE_VARCHAR,
    DUCKDB_TYPE_VARCHAR,  DUCKDB_TYPE_BLOB,     DUCKDB_TYPE_UUID,      DUCKDB_TYPE_DATE,
    DUCKDB_TYPE_TIME,     DUCKDB_TYPE_TIME_TZ,  DUCKDB_TYPE_TIMESTAMP, DUCKDB_TYPE_TIMESTAMP_TZ,
    DUCKDB_TYPE_INTERVAL,
};

}  // namespace

LogicalType logical_type(const Type& type) {
  LogicalType logical(
      type.kind == Kind::Decimal
          ? duckdb_create_decimal_type(static_cast<std::uint8_t>(type.precision),
                                       static_cast<std::uint8_t>(type.scale))
          : duckdb_create_logical_type(type_ids.at(static_cast<std::size_t>(type.kind))));
  if (type.kind == Kind::Json) {
    duckdb_logical_type_set_alias(logical.get(), "JSON");
  }
  for (int level = 0; level < type.depth; ++level) {
    logical = LogicalType(duckdb_create_list_type(logical.get()));
  }
  return logical;
}

Type Vector::type() const {
  Type type;
  LogicalType logical(duckdb_vector_get_column_type(handle_));
  for (; duckdb_get_type_id(logical.get()) == DUCKDB_TYPE_LIST; ++type.depth) {
    logical = LogicalType(duckdb_list_type_child_type(logical.get()));
  }
  const auto* found = std::ranges::find(type_ids, duckdb_get_type_id(logical.get()));
  if (found == type_ids.end()) {
    throw Error("a column has a type that martsync cannot compare");
  }
  type.kind = static_cast<Kind>(found - type_ids.begin());
  if (type.kind == Kind::Decimal) {
    type.precision = duckdb_decimal_width(logical.get());
    type.scale = duckdb_decimal_scale(logical.get());
  }
  return type;
}

void Vector::set_null(std::size_t row) {
  if (validity_ == nullptr) {
    duckdb_vector_ensure_validity_writable(handle_);
    validity_ = duckdb_vector_get_validity(handle_);
  }
  validity_[row / 64] &= ~(std::uint64_t{1} << (row % 64));
}

Int128 Vector::decimal(std::size_t row, std::size_t width) const {
  switch (width) {
    case 2:
      return get<std::int16_t>(row);
    case 4:
      return get<std::int32_t>(row);
    case 8:
      return get<std::int64_t>(row);
    default:
      return get<Int128>(row);
  }
}

void Vector::set_decimal(std::size_t row, std::size_t width, Int128 value) {
  switch (width) {
    case 2:
      return set(row, static_cast<std::int16_t>(value));
    case 4:
      return set(row, static_cast<std::int32_t>(value));
    case 8:
      return set(row, static_cast<std::int64_t>(value));
    default:
      return set(row, value);
  }
}

std::size_t Vector::add_list(std::size_t row, std::size_t length) {
  const std::size_t start = duckdb_list_vector_get_size(handle_);
  if (duckdb_list_vector_reserve(handle_, start + length) != DuckDBSuccess) {
    throw std::bad_alloc();
  }
  duckdb_list_vector_set_size(handle_, start + length);
  set(row, duckdb_list_entry{start, length});
  return start;
}

Batch::Batch(const Columns& columns) {
  std::vector<LogicalType> owned;
  std::vector<duckdb_logical_type> types;
  for (const Column& column : columns) {
    types.push_back(owned.emplace_back(logical_type(column.carried())).get());
  }
  owner_ = Chunk(duckdb_create_data_chunk(types.data(), types.size()));
  chunk_ = owner_.get();
  if (chunk_ == nullptr) {
    throw std::bad_alloc();
  }
}

std::vector<Vector> Batch::columns() const {
  std::vector<Vector> vectors;
  const std::size_t count = duckdb_data_chunk_get_column_count(chunk_);
  vectors.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    vectors.push_back(column(index));
  }
  return vectors;
}

void Batch::refer_to(const Batch& other) {
  std::size_t index = 0;
  for (const Vector& vector : other.columns()) {
    duckdb_vector_reference_vector(column(index++).handle(), vector.handle());
  }
  set_size(other.size());
}

void Batch::append(const Batch& other, std::span<const std::uint32_t> rows) {
  duckdb_selection_vector selection = duckdb_create_selection_vector(rows.size());
  std::ranges::copy(rows, duckdb_selection_vector_get_data_ptr(selection));
  std::size_t index = 0;
  for (const Vector& vector : other.columns()) {
    duckdb_vector_copy_sel(vector.handle(), column(index++).handle(), selection, rows.size(), 0,
                           size());
  }
  duckdb_destroy_selection_vector(selection);
  set_size(size() + rows.size());
}

}  // namespace martsync
