#include "data/declared_type.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "data/names.h"

namespace martsync {
namespace {

constexpr auto declared_kinds =
    std::to_array<std::pair<std::string_view, Kind>>({{"text", Kind::Text},
                                                      {"varchar", Kind::Text},
                                                      {"boolean", Kind::Boolean},
                                                      {"smallint", Kind::Int16},
                                                      {"integer", Kind::Int32},
                                                      {"bigint", Kind::Int64},
                                                      {"real", Kind::Float32},
                                                      {"double", Kind::Float64},
                                                      {"date", Kind::Date},
                                                      {"time", Kind::Time},
                                                      {"timestamp", Kind::Timestamp},
                                                      {"timestamptz", Kind::TimestampTz},
                                                      {"uuid", Kind::Uuid}});

}  // namespace

std::optional<Type> declared_type(std::string text) {
  text = lower_case(text);
  std::erase(text, ' ');
  for (const auto& [name, kind] : declared_kinds) {
    if (text == name) {
      return Type{kind};
    }
  }
  if (!(text.starts_with("decimal(") || text.starts_with("numeric(")) || !text.ends_with(')')) {
    return std::nullopt;
  }
  text.pop_back();
  const Type type =
      Type::parse("DECIMAL" + text.substr(text.find('(')) + (text.contains(',') ? ")" : ",0)"))
          .value_or(Type{});
  const bool fits = type.precision >= 1 && type.precision <= Type::widest_decimal &&
                    type.scale >= 0 && type.scale <= type.precision && type.depth == 0;
  return fits ? std::optional(type) : std::nullopt;
}

std::vector<std::string> declared_type_names() {
  return declared_kinds | std::views::keys | std::ranges::to<std::vector<std::string>>();
}

}  // namespace martsync
