#include "project/cron.h"

#include <cctz/civil_time.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <vector>

#include "data/names.h"
#include "data/zone.h"
#include "martsync/error.h"
#include "project/quantities.h"
#include "project/text_file.h"

namespace martsync {
namespace {

struct FieldRule {
  const char* name;
  int least;
  int most;
  std::string_view words{};  ///< Three letters for each value, from `least` on.
};

constexpr FieldRule minute{"minute", 0, 59};
constexpr FieldRule hour{"hour", 0, 23};
constexpr FieldRule day_of_month{"day", 1, 31};
constexpr FieldRule month{"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"};
constexpr FieldRule weekday{"weekday", 0, 7, "sunmontuewedthufrisat"};

Error wrong(const FieldRule& rule) {
  return Error::usage(fmt::format("the {} of cron must be *, or values and ranges from {} to {}",
                                  rule.name, rule.least, rule.most));
}

int read_value(const std::string& text, const FieldRule& rule) {
  if (const std::size_t place = rule.words.find(text);
      text.size() == 3 && place != std::string::npos && place % 3 == 0) {
    return rule.least + static_cast<int>(place / 3);
  }
  const std::optional<std::int64_t> number = parse_count(text);
  if (!number || *number < rule.least || *number > rule.most) {
    throw wrong(rule);
  }
  return static_cast<int>(*number);
}

std::bitset<60> read_field(const std::string& text, const FieldRule& rule) {
  std::bitset<60> values;
  std::istringstream parts(text + ",");
  for (std::string part; std::getline(parts, part, ',');) {
    const std::size_t slash = part.find('/');
    const bool steps = slash != std::string::npos;
    const std::int64_t step = steps ? parse_count(part.substr(slash + 1)).value_or(0) : 1;
    const std::string range = part.substr(0, slash);
    int first = rule.least;
    int last = rule.most;
    if (const std::size_t dash = range.find('-'); dash != std::string::npos) {
      first = read_value(range.substr(0, dash), rule);
      last = range.ends_with("-sun") && &rule == &weekday && first > 0
                 ? rule.most
                 : read_value(range.substr(dash + 1), rule);
    } else if (range != "*") {
      first = read_value(range, rule);
      last = steps ? rule.most : first;
    }
    if (step < 1 || step > rule.most || first > last) {
      throw wrong(rule);
    }
    for (std::int64_t value = first; value <= last; value += step) {
      values.set(value);
    }
  }
  return values;
}

std::vector<std::string> fields_of(std::string_view text) {
  static const std::map<std::string, std::string> named{{"@hourly", "0 * * * *"},
                                                        {"@daily", "0 0 * * *"},
                                                        {"@weekly", "0 0 * * 0"},
                                                        {"@monthly", "0 0 1 * *"},
                                                        {"@yearly", "0 0 1 1 *"}};
  const std::string line = lower_case(trimmed(text));
  std::istringstream words(named.contains(line) ? named.at(line) : line);
  std::vector<std::string> fields;
  for (std::string word; words >> word;) {
    fields.push_back(word);
  }
  if (fields.size() != 5) {
    throw Error::usage("cron must have five fields: minute, hour, day, month and weekday");
  }
  return fields;
}

/// The instants at which the clocks show a time.
std::vector<Instant> instants_of(const cctz::time_zone::civil_lookup& time, bool once) {
  if (time.kind == cctz::time_zone::civil_lookup::SKIPPED) {
    return once ? std::vector<Instant>{time.trans} : std::vector<Instant>{};
  }
  return once ? std::vector<Instant>{time.pre} : std::vector<Instant>{time.pre, time.post};
}

}  // namespace

Cron::Cron(std::string_view text) {
  const std::vector<std::string> fields = fields_of(text);
  minutes_ = read_field(fields[0], minute);
  hours_ = read_field(fields[1], hour);
  days_ = read_field(fields[2], day_of_month);
  months_ = read_field(fields[3], month);
  weekdays_ = read_field(fields[4], weekday);
  weekdays_[0] = weekdays_[0] || weekdays_[7];
  either_day_ = !fields[2].starts_with('*') && !fields[4].starts_with('*');
}

std::optional<Instant> Cron::next(Instant after, const std::string& zone) const {
  // 29 February falls on each weekday within this many years.
  constexpr int days_to_search = 40 * 366;
  const cctz::time_zone clocks = load_zone(zone);
  const bool once = hours_.count() < 24;
  const cctz::civil_day today(cctz::convert(after, clocks));
  std::optional<Instant> found;
  // Clocks may go back across midnight, so the days on either side are looked at too.
  for (cctz::civil_day day = today - 1, end = today + days_to_search; day < end; ++day) {
    const bool on_day = days_[day.day()];
    const bool on_weekday = weekdays_[(static_cast<int>(cctz::get_weekday(day)) + 1) % 7];
    if (!months_[day.month()] || !(either_day_ ? on_day || on_weekday : on_day && on_weekday)) {
      continue;
    }
    for (int of_day = 0; of_day < 24 * 60; ++of_day) {
      if (!hours_[of_day / 60] || !minutes_[of_day % 60]) {
        continue;
      }
      for (const Instant at : instants_of(clocks.lookup(cctz::civil_minute(day) + of_day), once)) {
        if (at > after) {
          found = std::min(found.value_or(at), at);
          end = std::min(end, day + 2);
        }
      }
    }
  }
  return found;
}

}  // namespace martsync
