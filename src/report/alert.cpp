#include "report/alert.h"

#include <nlohmann/json.hpp>

namespace martsync {

NLOHMANN_JSON_SERIALIZE_ENUM(Alert::State, {{Alert::State::Firing, "firing"},
                                            {Alert::State::Resolved, "resolved"},
                                            {Alert::State::Notice, "notice"}})

void to_json(nlohmann::json& json, const Alert& alert) {
  json = {{"kind", alert.kind}, {"name", alert.name},     {"state", alert.state},
          {"what", alert.what}, {"why", alert.why},       {"to_do", alert.to_do},
          {"at", alert.at},     {"run_id", alert.run_id}, {"owners", alert.owners}};
}

void from_json(const nlohmann::json& json, Alert& alert) {
  alert = {json.at("kind"),  json.at("name"), json.at("state"),  json.at("what"),  json.at("why"),
           json.at("to_do"), json.at("at"),   json.at("run_id"), json.at("owners")};
}

}  // namespace martsync
