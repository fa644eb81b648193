#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace martsync {

/// One thing that people must be told.
struct Alert {
  enum class State : std::uint8_t {
    Firing,  ///< A fault that lasts until it is resolved.
    Resolved,
    Notice,  ///< Something that happened, and is over.
  };

  /// "source", "warehouse", "project", "table", "guard", "drift", "check", "verify", "stale", "log"
  /// or "trial".
  std::string kind;
  std::string name;  ///< Of the table or source.
  State state = State::Firing;
  std::string what{};
  std::string why{};
  std::string to_do{};
  std::int64_t at = 0;      ///< In microseconds since 1970.
  std::int64_t run_id = 0;  ///< 0 where no run found it.
  std::vector<std::string> owners{};
};

void to_json(nlohmann::json& json, const Alert& alert);
void from_json(const nlohmann::json& json, Alert& alert);

}  // namespace martsync
