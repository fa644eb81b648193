#include "connectors/postgres/visibility.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

namespace martsync::postgres {

Visibility Visibility::parse(const std::string& text) {
  Visibility visibility;
  std::istringstream stream(text);
  char mark = 0;
  stream >> visibility.oldest_running >> mark >> visibility.first_unseen;
  for (std::int64_t id = 0; stream >> mark >> id;) {
    visibility.running.push_back(id);
  }
  return visibility;
}

std::string Visibility::text() const {
  return fmt::format("{}:{}:{}", oldest_running, first_unseen, fmt::join(running, ","));
}

bool Visibility::sees(std::int64_t id) const {
  return id < first_unseen && !std::ranges::binary_search(running, id);
}

bool Visibility::sees_logged(std::uint32_t id) const {
  return sees(first_unseen +
              static_cast<std::int32_t>(id - static_cast<std::uint32_t>(first_unseen)));
}

bool Visibility::covers(const Visibility& other) const {
  return first_unseen >= other.first_unseen &&
         std::ranges::none_of(running, [&](std::int64_t id) { return other.sees(id); });
}

}  // namespace martsync::postgres
