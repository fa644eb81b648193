#include "load/few_rows.h"

#include <algorithm>
#include <ranges>
#include <span>

namespace martsync {
namespace {

char* fixed_cell(const Vector& vector, std::size_t place, std::size_t width) {
  return static_cast<char*>(duckdb_vector_get_data(vector.handle())) + place * width;
}

class FewRowsStream final : public Rows {
 public:
  FewRowsStream(const Columns& columns, std::span<const FewRows::Row> rows)
      : columns_(columns), rows_(rows) {}

  bool next(Batch& batch) override {
    const std::size_t count = std::min(rows_.size(), Batch::capacity);
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      Vector vector = batch.column(index);
      const std::size_t width = columns_[index].carried().width();
      for (std::size_t place = 0; place < count; ++place) {
        const std::optional<std::string>& value = rows_[place][index];
        if (!value) {
          vector.set_null(place);
        } else if (width == 0) {
          vector.set_bytes(place, *value);
        } else {
          value->copy(fixed_cell(vector, place, width), width);
        }
      }
    }
    batch.set_size(count);
    rows_ = rows_.subspan(count);
    return count > 0;
  }

 private:
  const Columns& columns_;
  std::span<const FewRows::Row> rows_;
};

}  // namespace

FewRows::Row FewRows::row_at(const std::vector<Vector>& vectors, std::size_t place) const {
  Row row(columns_.size());
  for (std::size_t index = 0; index < vectors.size(); ++index) {
    const Vector& vector = vectors[index];
    const std::size_t width = columns_[index].carried().width();
    if (!vector.is_null(place)) {
      row[index] = width == 0 ? vector.bytes(place)
                              : std::string_view(fixed_cell(vector, place, width), width);
    }
  }
  return row;
}

FewRows FewRows::only(const std::vector<std::size_t>& places) const {
  const auto pick = [&]<typename All>(const All& all) {
    return places | std::views::transform([&](std::size_t place) { return all[place]; }) |
           std::ranges::to<All>();
  };
  FewRows some(pick(columns_));
  some.rows_ = rows_ | std::views::transform(pick) | std::ranges::to<std::vector>();
  return some;
}

std::unique_ptr<Rows> FewRows::read() const {
  return std::make_unique<FewRowsStream>(columns_, rows_);
}

}  // namespace martsync
