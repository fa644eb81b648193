#include "capture/held_changes.h"

#include <algorithm>
#include <bit>

#include "data/row_hash.h"

namespace martsync {
namespace {

constexpr std::int64_t cell_bytes = 16;

std::int64_t bytes_beyond_cells(const Vector& vector, const Type& type, std::size_t rows) {
  if (type.depth > 0) {
    const std::size_t elements = duckdb_list_vector_get_size(vector.handle());
    return static_cast<std::int64_t>(elements) * cell_bytes +
           bytes_beyond_cells(vector.elements(), type.element(), elements);
  }
  std::int64_t bytes = 0;
  for (std::size_t row = 0; type.width() == 0 && row < rows; ++row) {
    const std::int64_t length = vector.is_null(row) ? 0 : std::ssize(vector.bytes(row));
    bytes += length > cell_bytes - 4 ? length : 0;
  }
  return bytes;
}

/// The keys that have been met, by 128 bits of their hash.
class SeenKeys {
 public:
  struct Entry {
    std::uint64_t lower = 0;
    std::uint64_t upper = 0;
    bool seen = false;
    bool present = false;  ///< In the change of it that was met last.
  };

  explicit SeenKeys(std::size_t most) : entries_(std::bit_ceil(most + most / 2 + 1)) {}

  Entry& find(std::uint64_t lower, std::uint64_t upper) {
    for (std::size_t place = lower;; ++place) {
      Entry& entry = entries_[place & (entries_.size() - 1)];
      if (!entry.seen || (entry.lower == lower && entry.upper == upper)) {
        entry.lower = lower;
        entry.upper = upper;
        return entry;
      }
    }
  }

 private:
  std::vector<Entry> entries_;
};

}  // namespace

class HeldChanges::Reader final : public Rows {
 public:
  Reader(std::span<const Piece> pieces, bool gone, std::vector<std::size_t> places,
         std::int32_t stamp)
      : pieces_(pieces), gone_(gone), places_(std::move(places)), stamp_(stamp) {}

  bool next(Batch& batch) override {
    for (; !pieces_.empty(); pieces_ = pieces_.subspan(1)) {
      const Piece& piece = pieces_.front();
      const std::vector<std::uint32_t>& rows = gone_ ? piece.last_gone : piece.last_present;
      if (batch.size() + rows.size() > Batch::capacity || (batch.size() > 0 && is_heavy(piece))) {
        break;
      }
      if (!rows.empty()) {
        append(batch, piece.rows, rows);
      }
    }
    return batch.size() > 0;
  }

 private:
  void append(Batch& batch, const Batch& from, const std::vector<std::uint32_t>& rows) const {
    duckdb_selection_vector selection = duckdb_create_selection_vector(rows.size());
    std::ranges::copy(rows, duckdb_selection_vector_get_data_ptr(selection));
    const std::size_t start = batch.size();
    for (std::size_t index = 0; index < places_.size(); ++index) {
      Vector vector = batch.column(index);
      if (places_[index] != stamp_place) {
        duckdb_vector_copy_sel(from.column(places_[index]).handle(), vector.handle(), selection,
                               rows.size(), 0, start);
        continue;
      }
      for (std::size_t row = start; row < start + rows.size(); ++row) {
        vector.set(row, stamp_);
      }
    }
    duckdb_destroy_selection_vector(selection);
    batch.set_size(start + rows.size());
  }

  /// One that ended early may have done so for its long values.
  [[nodiscard]] bool is_heavy(const Piece& piece) const {
    return !gone_ && piece.rows.size() < Batch::capacity;
  }

  std::span<const Piece> pieces_;
  bool gone_;
  std::vector<std::size_t> places_;
  std::int32_t stamp_;
};

std::int64_t HeldChanges::add(Batch rows, std::vector<bool> gone) {
  std::int64_t bytes = 0;
  for (const Vector& vector : rows.columns()) {
    bytes += std::int64_t{Batch::capacity} * cell_bytes +
             bytes_beyond_cells(vector, vector.type(), rows.size());
  }
  pieces_.push_back({std::move(rows), std::move(gone)});
  return bytes;
}

void HeldChanges::clear() { pieces_.clear(); }

void HeldChanges::fold() {
  constexpr std::uint64_t other_seed = 0x9e3779b97f4a7c15;
  std::size_t rows = 0;
  for (const Piece& piece : pieces_) {
    rows += piece.rows.size();
  }
  SeenKeys keys(key_.empty() ? 0 : rows);
  present_ = gone_ = 0;
  has_overwritten_ = false;
  for (auto piece = pieces_.rbegin(); piece != pieces_.rend(); ++piece) {
    const std::vector<std::uint64_t> lower = hash_columns(piece->rows, key_);
    const std::vector<std::uint64_t> upper = hash_columns(piece->rows, key_, other_seed);
    piece->last_present.clear();
    piece->last_gone.clear();
    for (auto row = static_cast<std::uint32_t>(piece->rows.size()); row-- > 0;) {
      const bool gone = piece->gone[row];
      if (!key_.empty()) {
        SeenKeys::Entry& entry = keys.find(lower[row], upper[row]);
        has_overwritten_ |= std::exchange(entry.present, !gone) && !gone;
        if (std::exchange(entry.seen, true)) {
          continue;
        }
      }
      (gone ? piece->last_gone : piece->last_present).push_back(row);
    }
    std::ranges::reverse(piece->last_present);
    std::ranges::reverse(piece->last_gone);
    present_ += std::ssize(piece->last_present);
    gone_ += std::ssize(piece->last_gone);
  }
}

Scan HeldChanges::scan(bool gone, const Columns& columns, const std::vector<std::size_t>& places,
                       std::int32_t stamp) const {
  return {columns, {[this, gone, places, stamp] {
            return std::make_unique<Reader>(pieces_, gone, places, stamp);
          }}};
}

}  // namespace martsync
