#pragma once

#include <cstdint>
#include <vector>

#include "data/scan.h"

namespace martsync {

/// A run of one table's changes, in memory and not yet masked, folded so that each key has its
/// last change alone.
class HeldChanges {
 public:
  static constexpr std::size_t stamp_place = SIZE_MAX;

  /// `key` says which columns of each batch tell rows apart; with none, nothing is folded.
  explicit HeldChanges(std::vector<std::size_t> key) : key_(std::move(key)) {}

  /// Returns about how much memory it now takes for them.
  std::int64_t add(Batch rows, std::vector<bool> gone);
  void clear();

  /// Comes before the questions below, and after the last `add`. Rows that are `ordered` come
  /// roughly by key, so that an engine which looks each up meets its pages one after another.
  void fold(bool ordered);
  [[nodiscard]] std::int64_t count(bool gone) const { return std::ssize(gone ? gone_ : present_); }
  /// A row came for a key that had one, and had not gone.
  [[nodiscard]] bool has_overwritten() const { return has_overwritten_; }
  /// The rows that are present or gone, with the columns at `places`; the one at `stamp_place`
  /// holds `stamp`. It is valid until `clear`.
  [[nodiscard]] Scan scan(bool gone, const Columns& columns, const std::vector<std::size_t>& places,
                          std::int32_t stamp) const;

 private:
  struct Piece {
    Batch rows;
    std::vector<bool> gone;
  };
  struct Place {
    std::uint64_t order;
    std::uint32_t piece;
    std::uint32_t row;
  };
  class Reader;

  std::vector<std::size_t> key_;
  std::vector<Piece> pieces_;
  std::vector<Place> present_;
  std::vector<Place> gone_;
  bool has_overwritten_ = false;
};

}  // namespace martsync
