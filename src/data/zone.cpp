#include "data/zone.h"

#include "martsync/error.h"

namespace martsync {

bool is_zone(const std::string& name) {
  // cctz also takes paths, and names that mean this machine's own zone.
  cctz::time_zone zone;
  return !name.empty() && name.front() >= 'A' && name.front() <= 'Z' &&
         name.find_first_of(".:") == std::string::npos && cctz::load_time_zone(name, &zone);
}

cctz::time_zone load_zone(const std::string& name) {
  cctz::time_zone zone;
  if (!cctz::load_time_zone(name, &zone)) {
    throw Error("there is no time zone " + name);
  }
  return zone;
}

}  // namespace martsync
