#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>

/// An empty optional is JSON's null.
template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  template <typename Json>
  static void to_json(Json& json, const std::optional<T>& value) {
    json = value ? Json(*value) : Json();
  }
  template <typename Json>
  static void from_json(const Json& json, std::optional<T>& value) {
    value = json.is_null() ? std::nullopt : std::optional(json.template get<T>());
  }
};

namespace martsync {

/// On one line. A byte that is not UTF-8 becomes U+FFFD.
inline std::string json_text(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// `text`, with U+FFFD for each byte that is not UTF-8.
inline std::string as_utf8(const std::string& text) {
  return nlohmann::json::parse(json_text(text)).get<std::string>();
}

}  // namespace martsync
