#pragma once

#include <cstdint>
#include <vector>

#include "data/batch.h"

namespace martsync {

/// One hash for each row of `batch`. It tells NULL from every value and `1 day` from `24 hours`.
/// All NaNs hash alike, and so do 0 and -0, which DuckDB's storage does not keep apart.
/// Hashes are compared within one run and never stored, so the function is free to change.
std::vector<std::uint64_t> hash_rows(const Batch& batch, std::uint64_t seed = 0);

/// What `hash_rows` would give for a batch of the columns at these places.
std::vector<std::uint64_t> hash_columns(const Batch& batch, const std::vector<std::size_t>& places,
                                        std::uint64_t seed = 0);

/// Spreads the bits of `value`; no two values give the same result.
inline std::uint64_t scramble(std::uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

}  // namespace martsync
