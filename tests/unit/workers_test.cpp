#include "data/workers.h"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>

#include "martsync/error.h"

namespace martsync {
namespace {

TEST(Workers, AThreadThatHasFinishedJoinsInOnAnothersParts) {
  Workers workers(2);
  std::latch both_parts(2);
  std::atomic<int> parts_done = 0;
  workers.for_each(2, [&](std::size_t table) {
    if (table == 1) {
      workers.for_each(2, [&](std::size_t) {
        both_parts.arrive_and_wait();
        ++parts_done;
      });
    }
  });
  EXPECT_EQ(parts_done, 2);
}

TEST(Workers, AFailureIsRethrownAndStartsNoMoreTasks) {
  Workers workers(1);
  int started = 0;
  const auto task = [&](std::size_t index) {
    ++started;
    if (index == 2) {
      throw Error("third");
    }
  };
  EXPECT_THROW(workers.for_each(10, task), Error);
  EXPECT_EQ(started, 3);
}

}  // namespace
}  // namespace martsync
