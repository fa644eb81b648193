#include "connectors/postgres/copy_rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "connectors/postgres/decoder.h"
#include "connectors/postgres/packing.h"
#include "connectors/postgres/types.h"
#include "data/sql_text.h"
#include "data/tuning.h"

namespace martsync::postgres {
namespace {

class CopyRows final : public Rows {
 public:
  CopyRows(std::shared_ptr<Connection> connection, Columns columns)
      : connection_(std::move(connection)), columns_(std::move(columns)) {}
  CopyRows(const CopyRows&) = delete;
  CopyRows& operator=(const CopyRows&) = delete;
  ~CopyRows() override { connection_->abandon_copy(); }

  bool next(Batch& batch) override {
    Decoder decoder(columns_, batch);
    std::size_t rows = 0;
    for (std::size_t bytes = 0; rows < Batch::capacity && bytes < Batch::full_at_bytes; ++rows) {
      const std::string_view row = next_row();
      if (row.empty()) {
        break;
      }
      decoder.decode(row, rows);
      bytes += row.size();
    }
    batch.set_size(rows);
    return rows > 0;
  }

  std::size_t next_undecoded(std::string& bytes) override {
    constexpr std::size_t enough = 128 << 10;
    std::size_t rows = 0;
    for (; bytes.size() < enough; ++rows) {
      const std::string_view row = next_row();
      if (row.empty()) {
        break;
      }
      bytes += row;
    }
    return rows;
  }

 private:
  /// The server sends each row as one message, the first with the header in front.
  std::string_view next_row() {
    if (ended_) {
      return {};
    }
    std::string_view row = connection_->receive();
    if (rows_ == 0 && row.starts_with(wire::header)) {
      row.remove_prefix(wire::header.size());
    }
    if (!row.empty() && row != wire::trailer) {
      ++rows_;
      return row;
    }
    if (!row.empty() && !connection_->receive().empty()) {
      wire::Reader::malformed();
    }
    ended_ = true;
    if (const std::int64_t sent = connection_->finish_copy(); sent != rows_) {
      throw Error(fmt::format("PostgreSQL sent {} rows, but {} arrived", sent, rows_));
    }
    return {};
  }

  std::shared_ptr<Connection> connection_;
  Columns columns_;
  std::int64_t rows_ = 0;
  bool ended_ = false;
};

}  // namespace

CopyOut::CopyOut(Columns columns, const std::vector<std::string>& expressions, bool bounded)
    : columns_(std::move(columns)), packed_(bounded && can_pack(columns_)) {
  std::vector<std::string> list;
  for (const Column& column : columns_) {
    const std::string sent = as_sent(expressions.at(list.size()), column);
    list.push_back(packed_ ? packed(sent, column) : sent);
  }
  list_ = join(list);
}

std::string CopyOut::statement(const std::string& from, const std::string& where) const {
  return fmt::format("copy (select {} from {}{}) to stdout (format binary)", list_, from,
                     where_clause(where));
}

std::unique_ptr<Rows> CopyOut::rows(std::shared_ptr<Connection> connection) const {
  std::unique_ptr<Rows> rows = copy_rows(std::move(connection), columns_);
  if (!packed_) {
    return rows;
  }
  const std::shared_ptr<const std::string> row = only_row(*rows);
  wire::Reader fields(*row);
  fields.take<std::int16_t>();  // How many there are.
  return unpack(row, fields.rest(), columns_);
}

std::unique_ptr<Rows> copy_rows(std::shared_ptr<Connection> connection, Columns columns) {
  return std::make_unique<CopyRows>(std::move(connection), std::move(columns));
}

Scan CopyOut::empty_scan() const {
  return {columns_, {}, !packed_ && std::ranges::all_of(columns_, &Column::relayed)};
}

std::vector<std::string> own_names(const Columns& columns) {
  std::vector<std::string> names;
  for (const Column& column : columns) {
    names.push_back(quote_name(column.name));
  }
  return names;
}

std::vector<std::string> page_ranges(std::int64_t pages, std::int64_t bytes, int server_version) {
  const std::int64_t parts = std::min(pages, (bytes + part_bytes() - 1) / part_bytes());
  // Before version 14, a range of pages is found by reading the whole table.
  if (parts <= 1 || server_version < 140000) {
    return {""};
  }
  std::vector<std::string> ranges;
  for (std::int64_t part = 0; part < parts; ++part) {
    const std::string from = fmt::format("ctid >= '({},0)'", pages * part / parts);
    const std::string to = fmt::format("ctid < '({},0)'", pages * (part + 1) / parts);
    ranges.push_back(part + 1 < parts ? both(from, to) : from);
  }
  return ranges;
}

}  // namespace martsync::postgres
