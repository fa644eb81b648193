#pragma once

#include "project/service_settings.h"
#include "project/value.h"

namespace martsync {

/// The options for running unattended. Each throws a usage Error with the file and line.
std::vector<Schedule> read_schedules(const Value& value);
AlertSettings read_alerts(const Value& value);
ServeSettings read_serve(const Value& value);
LineageSettings read_openlineage(const Value& value);

Syntax schedules_syntax();
Syntax alerts_syntax();
Syntax serve_syntax();
Syntax openlineage_syntax();

/// Bare email addresses, with nothing in them that a mail header could take for more.
std::vector<std::string> read_addresses(const Value& value);

/// A time of a second or more.
std::chrono::milliseconds read_period(const Value& value);

}  // namespace martsync
