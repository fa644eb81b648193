#include "capture/held_changes.h"

#include <endian.h>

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
    std::uint32_t last = 0;  ///< Where its last change is, among all that stand.
    bool present = false;    ///< In the change of it that was met last.
    bool seen = false;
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

/// The first 64 bits of a value, in its order.
std::uint64_t leading_bits(const Vector& vector, const Type& type, std::size_t row) {
  constexpr std::uint64_t sign = std::uint64_t{1} << 63;
  if (vector.is_null(row) || type.depth > 0 || type.is(Kind::Boolean)) {
    return 0;
  }
  if (const std::size_t width = type.width(); width > 0) {
    const Int128 value = vector.decimal(row, width);
    return static_cast<std::uint64_t>(type.is(Kind::Uuid) ? value >> 64 : value) ^ sign;
  }
  std::uint64_t bits = 0;
  const std::string_view bytes = vector.bytes(row);
  std::memcpy(&bits, bytes.data(), std::min(bytes.size(), sizeof bits));
  return be64toh(bits);
}

}  // namespace

class HeldChanges::Reader final : public Rows {
 public:
  Reader(const std::vector<Piece>& pieces, std::span<const Place> rows, const Columns& columns,
         const std::vector<std::size_t>& places, std::int32_t stamp)
      : rows_(rows), stamp_(stamp) {
    for (const std::size_t place : places) {
      Field& field = fields_.emplace_back(Field{columns[fields_.size()].carried(), place});
      for (const Piece& piece : place >= action_place ? std::span<const Piece>() : pieces) {
        field.vectors.push_back(piece.rows.column(place));
      }
    }
  }

  bool next(Batch& batch) override {
    const std::span<const Place> rows = rows_.first(std::min(rows_.size(), Batch::capacity));
    rows_ = rows_.subspan(rows.size());
    for (std::size_t index = 0; index < fields_.size(); ++index) {
      Vector vector = batch.column(index);
      copy(fields_[index], rows, vector);
    }
    batch.set_size(rows.size());
    return !rows.empty();
  }

 private:
  struct Field {
    Type type;
    std::size_t place;
    std::vector<Vector> vectors{};  ///< One for each piece.
  };

  void copy(const Field& field, std::span<const Place> rows, Vector& into) const {
    const auto each = [&](const auto& take) {
      for (std::size_t row = 0; row < rows.size(); ++row) {
        const Vector& from = field.vectors[rows[row].piece];
        if (from.is_null(rows[row].row)) {
          into.set_null(row);
        } else {
          take(from, rows[row].row, row);
        }
      }
    };
    const auto each_as = [&]<typename T>(T) {
      each([&](const Vector& from, std::size_t at, std::size_t row) {
        into.set(row, from.get<T>(at));
      });
    };
    if (field.place == action_place) {
      for (std::size_t row = 0; row < rows.size(); ++row) {
        into.set_bytes(row, rows[row].is_new ? "i" : "u");
      }
    } else if (field.place == stamp_place) {
      for (std::size_t row = 0; row < rows.size(); ++row) {
        into.set(row, stamp_);
      }
    } else if (field.type.depth > 0) {
      for (std::size_t row = 0; row < rows.size(); ++row) {
        duckdb_selection_vector one = duckdb_create_selection_vector(1);
        *duckdb_selection_vector_get_data_ptr(one) = rows[row].row;
        duckdb_vector_copy_sel(field.vectors[rows[row].piece].handle(), into.handle(), one, 1, 0,
                               row);
        duckdb_destroy_selection_vector(one);
      }
    } else if (field.type.width() == sizeof(std::int8_t)) {
      each_as(std::int8_t{});
    } else if (field.type.width() == sizeof(std::int16_t)) {
      each_as(std::int16_t{});
    } else if (field.type.width() == sizeof(std::int32_t)) {
      each_as(std::int32_t{});
    } else if (field.type.width() == sizeof(std::int64_t)) {
      each_as(std::int64_t{});
    } else {
      each_as(Int128{});  // A long text goes on pointing into its piece.
    }
  }

  std::span<const Place> rows_;
  std::int32_t stamp_;
  std::vector<Field> fields_;
};

std::int64_t HeldChanges::add(Batch rows, std::vector<bool> gone, std::vector<bool> fresh) {
  std::int64_t bytes = 0;
  for (const Vector& vector : rows.columns()) {
    bytes += std::int64_t{Batch::capacity} * cell_bytes +
             bytes_beyond_cells(vector, vector.type(), rows.size());
  }
  pieces_.push_back({std::move(rows), std::move(gone), std::move(fresh)});
  return bytes;
}

void HeldChanges::clear() {
  pieces_.clear();
  present_ = {};
  gone_ = {};
}

void HeldChanges::fold(bool ordered, bool leaves_out_passing) {
  constexpr std::uint64_t other_seed = 0x9e3779b97f4a7c15;
  std::size_t rows = 0;
  for (const Piece& piece : pieces_) {
    rows += piece.rows.size();
  }
  SeenKeys keys(key_.empty() ? 0 : rows);
  std::vector<Place> standing;
  present_.clear();
  gone_.clear();
  has_overwritten_ = false;
  for (auto number = static_cast<std::uint32_t>(pieces_.size()); number-- > 0;) {
    const Piece& piece = pieces_[number];
    const std::vector<std::uint64_t> lower = hash_columns(piece.rows, key_);
    const std::vector<std::uint64_t> upper = hash_columns(piece.rows, key_, other_seed);
    const Vector leading = piece.rows.column(key_.empty() ? 0 : key_.front());
    const Type type = leading.type();
    for (auto row = static_cast<std::uint16_t>(piece.rows.size()); row-- > 0;) {
      const bool is_new = !piece.fresh.empty() && piece.fresh[row];
      if (!key_.empty()) {
        SeenKeys::Entry& entry = keys.find(lower[row], upper[row]);
        has_overwritten_ |= std::exchange(entry.present, !piece.gone[row]) && !piece.gone[row];
        if (std::exchange(entry.seen, true)) {
          standing[entry.last].is_new = is_new;
          continue;
        }
        entry.last = static_cast<std::uint32_t>(standing.size());
      }
      standing.push_back({ordered ? leading_bits(leading, type, row) : 0, number, row, is_new});
    }
  }
  std::ranges::reverse(standing);
  if (ordered && !key_.empty()) {
    std::ranges::sort(standing, {}, &Place::order);
  }
  for (const Place& place : standing) {
    (pieces_[place.piece].gone[place.row] ? gone_ : present_).push_back(place);
  }
  if (leaves_out_passing) {
    std::erase_if(gone_, [](const Place& place) { return place.is_new; });
  }
}

bool HeldChanges::is_exact() const {
  return std::ranges::none_of(pieces_, [](const Piece& piece) { return piece.fresh.empty(); });
}

std::int64_t HeldChanges::count_new() const {
  return std::ranges::count_if(present_, &Place::is_new);
}

Scan HeldChanges::scan(bool gone, const Columns& columns, const std::vector<std::size_t>& places,
                       std::int32_t stamp) const {
  return {columns, {[this, gone, columns, places, stamp] {
            return std::make_unique<Reader>(pieces_, gone ? gone_ : present_, columns, places,
                                            stamp);
          }}};
}

}  // namespace martsync
