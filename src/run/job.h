#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "capture/capture.h"
#include "martsync/results.h"
#include "run/feeds.h"
#include "run/run.h"
#include "run/workbench.h"

namespace martsync {

/// One table in one attempt at its source.
struct Job {
  TableRequest request;
  std::unique_ptr<TableLoad> load{};  ///< Null until it is planned, and where planning fails.
  Method method{};
  std::vector<Event> events{};  ///< From before it was planned.
  std::map<std::string, Type> widened{};
  std::optional<Error> error{};
  std::optional<Feeding> feeding{};  ///< Where it follows a feed.
  bool is_idle = false;  ///< It takes no part in this batch, as its feed had nothing for it.

  [[nodiscard]] bool failed() const { return error || (load && load->error); }
  /// Its failure, led by its name, and without any value that a mask covers.
  [[nodiscard]] std::optional<Error> failure() const;
  /// What every report says of it.
  [[nodiscard]] TableApproach approach() const;
};

/// The tables of one source, under one snapshot.
class Jobs {
 public:
  struct Options {
    bool writes = true;  ///< New masks are applied to what is stored, as part of planning.
    bool full = false;
    bool compare = false;  ///< Trust no position.
    bool accept_columns = false;
    bool all_tables = false;  ///< No names were given, so a table with no copy is a new one.
    Feeds* feeds = nullptr;   ///< Of the source; needed unless it only compares and writes nothing.
    bool following = false;   ///< The feeds are attached, and the survey has no source any more.
  };

  /// Takes the snapshot and plans each chosen table.
  Jobs(Workbench& bench, Survey& survey, const Options& options, Control& control);

  /// Runs `step`, again if it needs wider types or more memory. A failure is the job's own,
  /// unless it would befall every table.
  void attempt(Job& job, const std::function<void()>& step);

  [[nodiscard]] Capture capture(Job& job) {
    return {bench_.context, *snapshot_, *job.load, counter_, job.feeding ? &*job.feeding : nullptr};
  }
  [[nodiscard]] Snapshot& snapshot() const { return *snapshot_; }
  /// Lets go of the source, whose locks and old row versions need not wait for the warehouse.
  void release_snapshot() { snapshot_.reset(); }

  /// Reads each feed for the tables that follow it, before they are captured. Where all tables
  /// follow one, it may stop short of the snapshot once it has enough for a batch.
  void read_feeds();
  [[nodiscard]] bool is_behind() const { return is_behind_; }
  /// A table that was to be fed has been compared instead, and so is at the snapshot.
  void note_compared(Job& job);
  [[nodiscard]] bool are_all_fed() const;
  /// Once all that were fed are published: makes them ready to be read again, under a new snapshot
  /// unless they are behind this one. False where their plans or positions no longer hold.
  bool next_batch();

  /// The largest first, so that the threads end together.
  [[nodiscard]] std::vector<Job*> by_size();
  std::vector<Job> all;

 private:
  void plan(Job& job);
  static bool is_alike(const SourceTable& before, const SourceTable& now);
  void meet_feed(Job& job);
  void note_held(std::int64_t bytes);

  Workbench& bench_;
  Options options_;
  bool relay_;
  bool synced_before_;
  ReadCounter counter_;
  std::unique_ptr<Snapshot> snapshot_;
  std::mutex feeds_mutex_;  ///< A table may be planned again on any thread.
  bool feeds_are_read_ = false;
  bool is_behind_ = false;
  std::int64_t held_bytes_ = 0;
};

/// Plans a table. If it `writes`, new masks are first applied to what is stored.
TablePlan plan_and_clean(Workbench& bench, const TableRequest& request, const PlanOptions& options,
                         bool writes);

/// Every table that the chosen ones write.
std::vector<TableName> targets_of(const Survey& survey);

}  // namespace martsync
