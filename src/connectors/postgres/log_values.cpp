#include "connectors/postgres/log_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "connectors/postgres/wire.h"

namespace martsync::postgres {
namespace {

bool sends_its_text(std::string_view send) {
  constexpr std::array<std::string_view, 7> functions{
      "textsend", "varcharsend", "bpcharsend", "namesend", "enum_send", "json_send", "citextsend"};
  return std::ranges::contains(functions, send);
}

Conversion for_scalar(const std::string& send, const Column& column) {
  if (send == "cash_send" || send.empty()) {
    return Conversion::ByServer;
  }
  if (column.relayed) {
    return !column.native.starts_with("text") || sends_its_text(send) ? Conversion::None
                                                                      : Conversion::ByServer;
  }
  if (column.type.kind != Kind::Text && column.type.kind != Kind::Json) {
    return send == "oidsend" ? Conversion::ByServer : Conversion::None;
  }
  if (send == "jsonb_send") {
    return Conversion::DropVersion;
  }
  if (send == "numeric_send") {
    return Conversion::PrintNumber;
  }
  return sends_its_text(send) ? Conversion::None : Conversion::ByServer;
}

/// As the server prints it.
std::string number_text(wire::Reader value) {
  constexpr std::uint16_t not_a_number = 0xc000;
  constexpr std::uint16_t infinite = 0xd000;
  const auto digits = value.take<std::uint16_t>();
  const auto weight = value.take<std::int16_t>();
  const auto sign = value.take<std::uint16_t>();
  const auto scale = value.take<std::uint16_t>();
  if (sign >= not_a_number) {
    const char* infinity = sign == infinite ? "Infinity" : "-Infinity";
    return sign == not_a_number ? "NaN" : infinity;
  }
  auto next_digit = [&, taken = 0](int place) mutable -> int {
    return place >= 0 && taken++ < digits ? value.take<std::uint16_t>() : 0;
  };
  std::string text = sign == wire::numeric_negative ? "-" : "";
  text += std::to_string(weight < 0 ? 0 : next_digit(0));
  for (int place = 1; place <= weight; ++place) {
    text += fmt::format("{:04}", next_digit(place));
  }
  std::string fraction;
  for (int place = weight + 1; fraction.size() < scale; ++place) {
    fraction += fmt::format("{:04}", next_digit(place));
  }
  return scale == 0 ? text : text + "." + fraction.substr(0, scale);
}

}  // namespace

const LoggedType& LoggedTypes::of(Oid oid) {
  if (!types_.contains(oid)) {
    const TextTable rows = connection_.fetch(fmt::format(
        R"(select (select proname from pg_proc where oid = t.typsend), t.oid < 16384,
  (select proname from pg_type e join pg_proc p on p.oid = e.typsend where e.oid = t.typelem), typarray
from pg_type t where t.oid = {})",
        oid));
    if (rows.empty()) {
      throw Error("a column had a type that has since been dropped");
    }
    const TextRow& row = rows[0];
    types_[oid] = {row[0].value_or(""), row[1] == "t", row[2].value_or(""),
                   static_cast<Oid>(std::stoul(row[3].value_or("0")))};
  }
  return types_.at(oid);
}

Conversion conversion(const LoggedType& type, const Column& column) {
  if (!column.native.ends_with("[]")) {
    return for_scalar(type.send, column);
  }
  // A relayed array names the type of its elements, which must be one that every server has.
  const bool fits = column.relayed ? type.is_built_in : column.type.depth > 0;
  return fits && for_scalar(type.element_send, column) == Conversion::None ? Conversion::None
                                                                           : Conversion::ByServer;
}

void put_field(std::string& row, std::string_view value, Conversion how) {
  std::string printed;
  if (how == Conversion::DropVersion) {
    if (!value.starts_with('\1')) {
      wire::Reader::malformed();
    }
    value.remove_prefix(1);
  } else if (how == Conversion::PrintNumber) {
    value = printed = number_text(wire::Reader(value));
  }
  wire::put(row, static_cast<std::int32_t>(value.size()));
  row += value;
}

}  // namespace martsync::postgres
