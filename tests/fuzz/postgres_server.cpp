#include "postgres_server.h"

#include <array>

#include "connectors/postgres/log_stream.h"
#include "connectors/postgres/wire.h"

namespace martsync::fuzz {
namespace {

struct ServerType {
  Kind kind;
  const char* send;
};

/// The place of each is its OID.
constexpr auto server_types = std::to_array<ServerType>({
    {Kind::Int32, "int4send"},
    {Kind::Boolean, "boolsend"},
    {Kind::Int16, "int2send"},
    {Kind::Int64, "int8send"},
    {Kind::Float32, "float4send"},
    {Kind::Float64, "float8send"},
    {Kind::Decimal, "numeric_send"},
    {Kind::Text, "numeric_send"},
    {Kind::Text, "textsend"},
    {Kind::Text, "inet_send"},
    {Kind::Json, "jsonb_send"},
    {Kind::Blob, "byteasend"},
    {Kind::Uuid, "uuid_send"},
    {Kind::Date, "date_send"},
    {Kind::Time, "time_send"},
    {Kind::TimeTz, "timetz_send"},
    {Kind::Timestamp, "timestamp_send"},
    {Kind::TimestampTz, "timestamptz_send"},
    {Kind::Interval, "interval_send"},
});

std::int64_t messages_sent = 0;

/// Empty at the end of the script.
std::string_view next_message() {
  static std::string message;
  message = {};
  if (!script.empty()) {
    message = std::move(script.front());
    script.pop_front();
    ++messages_sent;
  }
  return message;
}

}  // namespace

postgres::ConnectionOptions postgres_options() {
  static const Cancellation never;
  return {{}, never, {}};
}

Columns postgres_columns(Input& input) {
  Columns columns(input.ConsumeIntegralInRange<std::size_t>(1, 4));
  for (char name = 'a'; Column& column : columns) {
    const auto oid = input.ConsumeIntegralInRange<std::size_t>(0, server_types.size() - 1);
    column = {.name = {name++}, .type = {server_types.at(oid).kind}, .id = std::to_string(oid)};
    if (column.type.kind == Kind::Decimal) {
      column.type.precision = input.ConsumeIntegralInRange(1, Type::widest_decimal);
      column.type.scale = input.ConsumeIntegralInRange(0, column.type.precision);
    }
    column.type.depth = seldom(input) ? input.ConsumeIntegralInRange(1, 3) : 0;
    column.native = column.type.depth > 0 ? "any[]" : "any";
    column.nullable = input.ConsumeBool();
    column.relayed = seldom(input);
  }
  return columns;
}

std::string framed(std::string_view value) {
  std::string field;
  postgres::wire::put(field, static_cast<std::int32_t>(value.size()));
  return field += value;
}

}  // namespace martsync::fuzz

namespace martsync::postgres {

Connection::Connection(ConnectionOptions options) : options_(std::move(options)) {
  fuzz::messages_sent = 0;
}

/// The one query that is answered is that of LoggedTypes, which ends in an OID.
TextTable Connection::fetch(const std::string& sql) {
  const std::size_t oid = std::stoul(sql.substr(sql.rfind(' ')));
  if (oid >= fuzz::server_types.size()) {
    return {};
  }
  const char* send = fuzz::server_types.at(oid).send;
  return {{send, "t", send, "1000"}};
}

std::string_view Connection::receive() { return fuzz::next_message(); }
std::int64_t Connection::finish_copy() { return fuzz::messages_sent - 1; }
void Connection::abandon_copy() noexcept {}

Result Connection::execute(const std::string&) { fuzz::no_server(); }
void Connection::start_copy(const std::string&) { fuzz::no_server(); }
void Connection::stream_binary(const std::string&, const std::vector<Parameter>&,
                               const std::function<void(std::string)>&) {
  fuzz::no_server();
}

LogStream::LogStream(ConnectionOptions options, const std::string&, const std::string&, Lsn)
    : options_(std::move(options)), connection_(options_), most_bytes_(0) {}

std::string_view LogStream::next() {
  if (fuzz::script.empty()) {
    fuzz::no_server();
  }
  return fuzz::next_message();
}

}  // namespace martsync::postgres
