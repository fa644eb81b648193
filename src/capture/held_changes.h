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
  static constexpr std::size_t action_place = SIZE_MAX - 1;

  /// `key` says which columns of each batch tell rows apart; with none, nothing is folded.
  explicit HeldChanges(std::vector<std::size_t> key) : key_(std::move(key)) {}

  /// Returns about how much memory it now takes for them. `fresh` is as in ChangeSink, or empty.
  std::int64_t add(Batch rows, std::vector<bool> gone, std::vector<bool> fresh);
  void clear();

  /// Comes before the questions below, and after the last `add`. Rows that are `ordered` come
  /// roughly by key, so that an engine which looks each up meets its pages one after another.
  /// Where it `is_exact`, it can leave out the keys that came and went.
  void fold(bool ordered, bool leaves_out_passing);
  [[nodiscard]] std::int64_t count(bool gone) const { return std::ssize(gone ? gone_ : present_); }
  /// Every change has said whether its key was there. Then `count_new` of the present ones were
  /// not.
  [[nodiscard]] bool is_exact() const;
  [[nodiscard]] std::int64_t count_new() const;
  /// A row came for a key that had one, and had not gone.
  [[nodiscard]] bool has_overwritten() const { return has_overwritten_; }
  /// The rows that are present or gone, with the columns at `places`; the one at `stamp_place`
  /// holds `stamp`, and the one at `action_place` a change set's action. It is valid until `clear`.
  [[nodiscard]] Scan scan(bool gone, const Columns& columns, const std::vector<std::size_t>& places,
                          std::int32_t stamp) const;

 private:
  struct Piece {
    Batch rows;
    std::vector<bool> gone;
    std::vector<bool> fresh;
  };
  struct Place {
    std::uint64_t order;
    std::uint32_t piece;
    std::uint16_t row;
    bool is_new;  ///< Its key was not there before its first change.
  };
  class Reader;

  std::vector<std::size_t> key_;
  std::vector<Piece> pieces_;
  std::vector<Place> present_;
  std::vector<Place> gone_;
  bool has_overwritten_ = false;
};

}  // namespace martsync
