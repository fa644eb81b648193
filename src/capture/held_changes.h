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

  /// Comes before the questions below, and after the last `add`.
  void fold();
  [[nodiscard]] std::int64_t count(bool gone) const { return gone ? gone_ : present_; }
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
    std::vector<std::uint32_t> last_present{};
    std::vector<std::uint32_t> last_gone{};
  };
  class Reader;

  std::vector<std::size_t> key_;
  std::vector<Piece> pieces_;
  std::int64_t present_ = 0;
  std::int64_t gone_ = 0;
  bool has_overwritten_ = false;
};

}  // namespace martsync
