// The messages of logical replication, from a stream to one table's changes.

#include "connectors/postgres/log_reader.h"
#include "postgres_server.h"

namespace martsync::fuzz {
namespace {

using namespace std::string_literals;
constexpr Oid table_oid = 1;

class LogSnapshot final : public ServerlessSnapshot<postgres::SharedSnapshot> {
 public:
  const postgres::Visibility& visibility() const override { no_server(); }
  const std::string& server() const override { no_server(); }
  const postgres::Relation& relation(const TableName&) const override { no_server(); }
  postgres::Readers& readers() override { no_server(); }
};

template <typename... Numbers>
std::string message(char kind, Numbers... numbers) {
  std::string bytes{kind};
  (postgres::wire::put(bytes, numbers), ...);
  return bytes;
}

std::string begin(std::uint32_t id) { return message('B', postgres::Lsn{5}, std::int64_t{0}, id); }
std::string commit() { return message('C', '\0', postgres::Lsn{5}, postgres::Lsn{6}); }

std::string description(Input& input, const Columns& columns) {
  std::string bytes = message('R', table_oid) + "public\0t\0d"s;
  postgres::wire::put(bytes, static_cast<std::uint16_t>(columns.size()));
  for (const Column& column : columns) {
    bytes += (seldom(input) ? '\0' : '\1') + column.name + '\0';
    postgres::wire::put(bytes, static_cast<Oid>(std::stoul(column.id)));
    postgres::wire::put(bytes, std::int32_t{-1});
  }
  return bytes;
}

std::string tuple(Input& input, char marker, std::size_t cells) {
  std::string bytes = message(marker, static_cast<std::uint16_t>(cells));
  for (; cells > 0; --cells) {
    const char kind = input.PickValueInArray({'b', 'n', 'u', 't'});
    bytes += kind + (kind == 'n' || kind == 'u' ? "" : framed(input.ConsumeRandomLengthString()));
  }
  return bytes;
}

std::string some_message(Input& input, const Columns& columns) {
  const char kind = input.PickValueInArray({'I', 'U', 'D', 'B', 'C', 'R', 'T'});
  if (kind == 'T' || seldom(input)) {
    return input.ConsumeRandomLengthString();
  }
  if (kind == 'B' || kind == 'C') {
    return kind == 'B' ? begin(input.ConsumeIntegral<std::uint8_t>()) : commit();
  }
  if (kind == 'R') {
    return description(input, columns);
  }
  std::string bytes = message(kind, table_oid);
  for (int tuples = input.ConsumeIntegralInRange(1, 2); tuples > 0; --tuples) {
    bytes += tuple(input, input.PickValueInArray({'N', 'K', 'O'}), columns.size());
  }
  return bytes;
}

void read_log(Input& input) {
  const Columns columns = postgres_columns(input);
  const Columns key(columns.begin(), columns.begin() + input.ConsumeIntegralInRange<std::ptrdiff_t>(
                                                           0, std::ssize(columns)));
  const SourceTable table{.name = {"public", "t"}, .columns = columns, .key = names_of(key)};
  JudgingSink sink(columns);
  const FeedRead read{{table, seldom(input) ? "a > 0" : ""}, columns, key, "", &sink};

  script = {begin(1), description(input, columns)};
  while (input.remaining_bytes() > 0) {
    script.push_back(some_message(input, columns));
  }
  script.insert(script.end(), {"Mfirst", commit(), begin(1), "Msecond", commit()});

  postgres::Connection connection(postgres_options());
  postgres::LoggedTypes types(connection);
  LogSnapshot snapshot;
  postgres::LogReader reader(postgres_options(), "slot", "publication", 0);
  // The second snapshot sees the transactions that the first has put off.
  for (const auto& [first_unseen, token] : {std::pair(128, "first"), std::pair(256, "second")}) {
    std::deque<postgres::LogReader::Table> tables;
    tables.push_back({{read, snapshot, types, false}, sink, {}, {table_oid}});
    reader.read(tables, {0, first_unseen}, {0, token}, INT64_MAX);
  }
}

}  // namespace
}  // namespace martsync::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  return martsync::fuzz::run(martsync::fuzz::read_log, bytes, size);
}
