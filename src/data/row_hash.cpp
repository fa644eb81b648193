#include "data/row_hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <cmath>
#include <span>

namespace martsync {
namespace {

std::uint64_t add_word(std::uint64_t hash, std::uint64_t word) {
  return scramble((hash + 0x9e3779b97f4a7c15) ^ word);
}

std::uint64_t add_float(std::uint64_t hash, double value) {
  return add_word(hash, std::bit_cast<std::uint64_t>(std::isnan(value) ? NAN : value + 0.0));
}

/// Folds the values from `first` on into `hashes`, one each.
void add_values(const Vector& vector, const Type& type, std::size_t first,
                std::span<std::uint64_t> hashes) {
  const auto each = [&](auto add) {
    std::size_t row = first;
    for (std::uint64_t& hash : hashes) {
      hash = vector.is_null(row) ? scramble(~hash) : add(hash, row);
      ++row;
    }
  };
  const auto each_word = [&]<typename T>(T) {
    each([&](std::uint64_t hash, std::size_t row) { return add_word(hash, vector.get<T>(row)); });
  };

  if (type.depth > 0) {
    const Vector elements = vector.elements();
    each([&](std::uint64_t hash, std::size_t row) {
      const auto list = vector.get<duckdb_list_entry>(row);
      hash = add_word(hash, list.length);
      for (std::size_t index = 0; index < list.length; ++index) {
        add_values(elements, type.element(), list.offset + index, {&hash, 1});
      }
      return hash;
    });
  } else if (type.kind == Kind::Float32) {
    each([&](auto hash, auto row) { return add_float(hash, vector.get<float>(row)); });
  } else if (type.kind == Kind::Float64) {
    each([&](auto hash, auto row) { return add_float(hash, vector.get<double>(row)); });
  } else if (type.width() == 0) {
    each([&](auto hash, auto row) {
      const std::string_view bytes = vector.bytes(row);
      return add_word(hash, XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash));
    });
  } else if (type.width() == 1) {
    each_word(std::uint8_t{});
  } else if (type.width() == 2) {
    each_word(std::uint16_t{});
  } else if (type.width() == 4) {
    each_word(std::uint32_t{});
  } else if (type.width() == 8) {
    each_word(std::uint64_t{});
  } else {
    each([&](auto hash, auto row) {
      const auto halves = vector.get<duckdb_uhugeint>(row);
      return add_word(add_word(hash, halves.lower), halves.upper);
    });
  }
}

}  // namespace

std::vector<std::uint64_t> hash_rows(const Batch& batch, std::uint64_t seed) {
  std::vector<std::uint64_t> hashes(batch.size(), seed);
  for (const Vector& vector : batch.columns()) {
    add_values(vector, vector.type(), 0, hashes);
  }
  return hashes;
}

std::vector<std::uint64_t> hash_columns(const Batch& batch, const std::vector<std::size_t>& places,
                                        std::uint64_t seed) {
  std::vector<std::uint64_t> hashes(batch.size(), seed);
  for (const std::size_t place : places) {
    const Vector vector = batch.column(place);
    add_values(vector, vector.type(), 0, hashes);
  }
  return hashes;
}

}  // namespace martsync
