#include "judge.h"

#include <cstdlib>
#include <iostream>

#include "data/decimal.h"
#include "engine/row_name.h"

namespace martsync::fuzz {
namespace {

void judge_value(const Type& type, const Vector& vector, std::size_t row) {
  constexpr std::int64_t day = 86'400'000'000;
  if (vector.is_null(row)) {
    return;
  }
  if (type.depth > 0) {
    const auto list = vector.get<duckdb_list_entry>(row);
    require(list.offset + list.length <= duckdb_list_vector_get_size(vector.handle()),
            "a list lies within its elements");
    for (std::size_t index = 0; index < list.length; ++index) {
      judge_value(type.element(), vector.elements(), list.offset + index);
    }
  } else if (type.width() == 0) {
    static std::string copy;  // To copy is to have the sanitizer check each byte's address.
    copy = vector.bytes(row);
  } else if (type.kind == Kind::Decimal) {
    const Int128 value = vector.decimal(row, type.width());
    const Int128 limit = power_of_ten(type.precision);
    require(-limit < value && value < limit, "a decimal has no more digits than its type");
  } else if (type.kind == Kind::Boolean) {
    require(vector.get<std::uint8_t>(row) <= 1, "a boolean is 0 or 1");
  } else if (type.kind == Kind::Time) {
    require(vector.get<std::uint64_t>(row) <= day, "a time lies within a day");
  }
}

}  // namespace

int run(void (*read)(Input&), const std::uint8_t* bytes, std::size_t size) {
  Input input(bytes, size);
  try {
    read(input);
  } catch (const Error&) {  // A refusal is a right answer.
  }
  return 0;
}

void require(bool condition, const char* what) {
  if (!condition) {
    std::cerr << "it is not true that " << what << '\n';
    std::abort();
  }
}

void judge(const Columns& columns, const Batch& batch) {
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const Vector vector = batch.column(index);
    for (std::size_t row = 0; row < batch.size(); ++row) {
      judge_value(columns[index].carried(), vector, row);
    }
  }
}

void JudgingSink::add(Batch rows, std::vector<bool> gone) {
  require(gone.size() == rows.size(), "each row is gone or not");
  judge(columns_, rows);
}

void JudgingSink::add_exact(Batch rows, std::vector<bool> gone, std::vector<bool> fresh) {
  require(fresh.size() == rows.size(), "each row is fresh or not");
  add(std::move(rows), std::move(gone));
}

void JudgingSink::attempt(const std::function<void()>& work) {
  try {
    if (!closed_) {
      work();
    }
  } catch (const Error&) {
    closed_ = true;
  }
}

void no_server() { throw Error("there is no server"); }

}  // namespace martsync::fuzz

/// The real one starts DuckDB, to name the row.
martsync::Error martsync::engine::unfit_value(const Columns&, const Batch&, std::size_t,
                                              std::size_t, const std::string& what) {
  return Error(what);
}
