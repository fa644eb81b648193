#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <string_view>

#include "data/instant.h"

namespace martsync {

/// The five fields of a crontab line, or a name such as `@daily`.
class Cron {
 public:
  /// Throws a usage Error that names the field at fault.
  explicit Cron(std::string_view text);

  /// Its first time later than `after`, by the clocks of `zone`, an IANA name. At a fixed hour, a
  /// time that a clock change skips comes at the change, and one that it repeats comes once. With
  /// `*` for the hour it follows the time that really passes. Empty for a day such as 30 February.
  [[nodiscard]] std::optional<Instant> next(Instant after, const std::string& zone) const;

 private:
  using Field = std::bitset<60>;

  Field minutes_;
  Field hours_;
  Field days_;
  Field months_;
  Field weekdays_;
  bool either_day_ = false;  ///< Both the day and the weekday are given, so one match will do.
};

}  // namespace martsync
