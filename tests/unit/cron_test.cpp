#include "project/cron.h"

#include <gtest/gtest.h>

#include "data/sql_text.h"
#include "martsync/error.h"

namespace martsync {
namespace {

/// The next few times after `start`, all in UTC.
std::string firings(const std::string& cron, const std::string& zone, const std::string& start,
                    int count) {
  std::vector<std::string> times;
  for (Instant at = parse_instant(start + ":00"); count > 0; --count) {
    at = Cron(cron).next(at, zone).value();
    times.push_back(to_text(at).substr(5, sizeof "01-01 00:00" - 1));
  }
  return join(times);
}

TEST(Cron, ReadsListsRangesStepsAndNames) {
  EXPECT_EQ(firings("5,50-59/7 9 * * *", "UTC", "2030-01-01 09:05", 3),
            "01-01 09:50, 01-01 09:57, 01-02 09:05");
  EXPECT_EQ(firings("0 0 * FEB fri-sun", "UTC", "2030-01-01 00:00", 4),
            "02-01 00:00, 02-02 00:00, 02-03 00:00, 02-08 00:00");
  EXPECT_EQ(firings("@monthly", "Asia/Kolkata", "2030-01-01 00:00", 1), "01-31 18:30");
}

TEST(Cron, TakesEitherOfADayAndAWeekday) {
  EXPECT_EQ(firings("0 0 10 * 7", "UTC", "2030-01-01 00:00", 3),
            "01-06 00:00, 01-10 00:00, 01-13 00:00");
}

TEST(Cron, RunsAFixedHourOnceWhenClocksChange) {
  EXPECT_EQ(firings("15,45 2 * * *", "Europe/Berlin", "2030-03-30 12:00", 2),
            "03-31 01:00, 04-01 00:15");
  EXPECT_EQ(firings("30 2 * * *", "Europe/Berlin", "2030-10-26 12:00", 2),
            "10-27 00:30, 10-28 01:30");
  // Santiago has no midnight on 8 September.
  EXPECT_EQ(firings("@daily", "America/Santiago", "2030-09-07 12:00", 2),
            "09-08 04:00, 09-09 03:00");
}

TEST(Cron, KeepsAnHourlyBeatWhenClocksChange) {
  EXPECT_EQ(firings("30 * * * *", "Europe/Berlin", "2030-03-31 00:00", 3),
            "03-31 00:30, 03-31 01:30, 03-31 02:30");
  EXPECT_EQ(firings("30 * * * *", "Europe/Berlin", "2030-10-27 00:00", 3),
            "10-27 00:30, 10-27 01:30, 10-27 02:30");
}

TEST(Cron, RefusesWhatItCannotRead) {
  for (const char* text : {"* * * *", "60 * * * *", "* 5-2 * * *", "*/0 * * * *", "1,,2 * * * *",
                           "* * 0 * *", "* * * anf *", "* * * * 8", "@reboot"}) {
    EXPECT_THROW(Cron{text}, Error) << text;
  }
  EXPECT_FALSE(Cron("0 0 30 2 *").next(now(), "UTC"));
}

}  // namespace
}  // namespace martsync
