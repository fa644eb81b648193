// Binary COPY, row by row and packed. What was decoded must also encode, and decode to the same.

#include "connectors/postgres/copy_rows.h"
#include "connectors/postgres/decoder.h"
#include "connectors/postgres/encoder.h"
#include "postgres_server.h"

namespace martsync::fuzz {
namespace {

std::string some_row(Input& input, std::size_t fields) {
  if (seldom(input)) {
    return input.ConsumeRandomLengthString();
  }
  std::string row;
  postgres::wire::put(row, static_cast<std::uint16_t>(fields));
  for (; fields > 0; --fields) {
    row += seldom(input) ? "\377\377\377\377" : framed(input.ConsumeRandomLengthString());
  }
  return row;
}

void go_round(const Columns& columns, const Batch& batch) {
  std::string encoded;
  postgres::encode(columns, batch, encoded);

  Batch again(columns);
  postgres::Decoder decoder(columns, again);
  postgres::wire::Reader rows(encoded);
  for (std::size_t row = 0; row < batch.size(); ++row) {
    const std::string_view start = rows.rest();
    for (auto fields = rows.take<std::uint16_t>(); fields > 0; --fields) {
      rows.take_field();
    }
    try {
      decoder.decode(start.substr(0, start.size() - rows.rest().size()), row);
    } catch (const Error&) {
      require(false, "what was encoded decodes");
    }
  }
  again.set_size(batch.size());
  std::string encoded_again;
  postgres::encode(columns, again, encoded_again);
  require(encoded == encoded_again, "a value survives encoding and decoding");
}

void read_copy(Input& input) {
  const Columns columns = postgres_columns(input);
  const bool bounded = input.ConsumeBool();
  const std::size_t fields = bounded ? input.ConsumeIntegralInRange(1, 6) : columns.size();
  script.clear();
  while (input.remaining_bytes() > 0) {
    script.push_back(some_row(input, fields));
  }
  script.emplace_back(postgres::wire::trailer);
  script.front().insert(0, postgres::wire::header);

  const std::unique_ptr<Rows> rows =
      postgres::CopyOut(columns, names_of(columns), bounded)
          .rows(std::make_shared<postgres::Connection>(postgres_options()));
  for (Batch batch(columns); rows->next(batch); batch.clear()) {
    judge(columns, batch);
    go_round(columns, batch);
  }
}

}  // namespace
}  // namespace martsync::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  return martsync::fuzz::run(martsync::fuzz::read_copy, bytes, size);
}
