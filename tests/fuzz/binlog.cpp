// The events of the binary log, from the socket to one table's changes.

#include <array>

#include "connectors/mysql/binlog_reader.h"
#include "judge.h"

namespace martsync::fuzz {
namespace {

using namespace std::literals;
using mysql::EventType;

struct ColumnKind {
  mysql::Declared declared;
  std::string_view logged;  ///< Its type in a table map, and then the details of that.
};

const auto column_kinds = std::to_array<ColumnKind>({
    {{"", "int", "int"}, "\3"},
    {{"", "tinyint", "tinyint(1)", "", 1}, "\1"},
    {{"", "smallint", "smallint unsigned", "", 5, 0, true}, "\2"},
    {{"", "mediumint", "mediumint"}, "\11"},
    {{"", "bigint", "bigint unsigned", "", 20, 0, true}, "\10"},
    {{"", "float", "float"}, "\4\4"},
    {{"", "double", "double"}, "\5\10"},
    {{"", "decimal", "decimal(20,11)", "", 20, 11}, "\366\24\13"},
    {{"", "decimal", "decimal(65,30)", "", 65, 30}, "\366\101\36"},
    {{"", "bit", "bit(10)", "", 10}, "\20\2\1"},
    {{"", "year", "year"}, "\15"},
    {{"", "date", "date"}, "\12"},
    {{"", "time", "time(3)", "", 0, 3}, "\23\3"},
    {{"", "datetime", "datetime(6)", "", 0, 6}, "\22\6"},
    {{"", "timestamp", "timestamp(1)", "", 0, 1}, "\21\1"},
    {{"", "enum", "enum('a','b''c')", "utf8mb4"}, "\376\367\1"},
    {{"", "set", "set('a','b','c')", "utf8mb4"}, "\376\370\1"},
    {{"", "char", "char(5)", "latin1"}, "\376\376\5"},
    {{"", "binary", "binary(5)"}, "\376\376\5"},
    {{"", "uuid", "uuid"}, "\376\376\20"},
    {{"", "varchar", "varchar(10)", "utf8mb4"}, "\17\50\0"sv},
    {{"", "blob", "blob"}, "\374\2"},
    {{"", "json", "json"}, "\365\4"},
});

class TableSnapshot final : public ServerlessSnapshot<mysql::FeedSnapshot> {
 public:
  const mysql::Relation& relation(const Selection&) const override { return only; }
  Lease<mysql::Connection> leader() override { no_server(); }
  Scan look_up(const Selection&, const Columns&, const Columns&, const std::vector<Vector>&,
               std::size_t) override {
    return {};
  }

  mysql::Relation only{{.name = {"d", "t"}}};
};

constexpr std::uint32_t end_of_log = 1000;

std::string event(EventType type, const std::string& body, std::uint32_t end = 10) {
  const auto little = [](std::size_t number) {
    return std::string(reinterpret_cast<const char*>(&number), 4);
  };
  return little(0) + static_cast<char>(type) + little(1) + little(19 + body.size()) + little(end) +
         "\0\0"s + body;
}

std::string some_event(Input& input, std::size_t columns) {
  if (seldom(input)) {
    return input.ConsumeRandomLengthString();
  }
  const auto type = input.PickValueInArray(
      {EventType::InsertV1, EventType::UpdateV1, EventType::DeleteV1, EventType::Query,
       static_cast<EventType>(input.ConsumeIntegral<std::uint8_t>())});
  std::string start;
  if (type == EventType::Query) {
    start = std::string(8, '\0') + "\1\0\0\0\0d\0"s;
  } else if (mysql::RowEvent::is_one(type)) {
    start = "\1\0\0\0\0\0\0\0"s +
            (type > EventType::DeleteV1 && input.ConsumeBool() ? "\2\0"s : "") +
            static_cast<char>(columns);
  }
  return event(type, start + input.ConsumeRandomLengthString());
}

/// Gives the table its columns. Returns its map, whose details may be any.
std::string make_table(Input& input, const mysql::Settings& settings, mysql::Relation& relation,
                       mysql::Definition& definition) {
  std::string types;
  std::string details;
  for (char name = 'a', last = input.ConsumeIntegralInRange('a', 'd'); name <= last; ++name) {
    auto [declared, logged] = input.PickValueInArray(column_kinds);
    declared.name = name;
    relation.fields.push_back(mysql::field_of(declared, settings, false));
    relation.table.columns.push_back(relation.fields.back().column);
    definition.attributes.push_back({declared.name, declared.spelled,
                                     declared.charset.empty() ? "" : declared.charset + "_bin",
                                     false});
    types += seldom(input) ? input.ConsumeIntegral<char>() : logged.front();
    for (const char detail : logged.substr(1)) {
      details += seldom(input) ? input.ConsumeIntegral<char>() : detail;
    }
  }
  return "\1\0\0\0\0\0\0\0\1d\0\1t\0"s + static_cast<char>(types.size()) + types +
         static_cast<char>(details.size()) + details;
}

void read_log(Input& input) {
  static const Cancellation never;
  static const mysql::ConnectionOptions options{
      mysql::Settings(Url::parse("mysql://user@127.0.0.1/d?tinyint1=boolean", {})), never, 1min};
  TableSnapshot snapshot;
  snapshot.log_window = mysql::LogWindow{{{1, end_of_log}}, {{1, end_of_log}}};
  SourceTable& table = snapshot.only.table;
  mysql::Definition definition;
  script = {
      event(EventType::TableMap, make_table(input, options.settings, snapshot.only, definition))};
  const Columns key(table.columns.begin(),
                    table.columns.begin() +
                        input.ConsumeIntegralInRange<std::ptrdiff_t>(0, std::ssize(table.columns)));
  table.key = names_of(key);
  if (seldom(input)) {
    definition.cascades.push_back({table.name, true, true, {"b"}, {1}});
  }
  JudgingSink sink(table.columns);
  const FeedRead read{{table, seldom(input) ? "a > 0" : ""}, table.columns, key, "", &sink};
  while (input.remaining_bytes() > 0) {
    script.push_back(some_event(input, table.columns.size()));
  }
  script.push_back(event(EventType::Commit, "", end_of_log));

  mysql::BinlogStream stream(options, "log.000001", 4, false);
  mysql::BinlogReader reader(snapshot, false);
  reader.add(read, definition, {});
  reader.read(stream, INT64_MAX);
}

}  // namespace
}  // namespace martsync::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  return martsync::fuzz::run(martsync::fuzz::read_log, bytes, size);
}
