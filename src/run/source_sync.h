#pragma once

#include <functional>
#include <vector>

#include "push/pushed_rows.h"
#include "run/job.h"

namespace martsync {

/// One attempt to bring the copies of one source up to date.
class SourceSync {
 public:
  struct Options {
    Jobs::Options jobs;
    bool allow_deletes = false;
    /// Called for each table once its changes are staged, before the guard; from several threads.
    std::function<void(LoadContext&, const Job&)> inspect{};
    /// For `sync_sources`: where given, only the tables of this source that follow a feed.
    std::string followed_of{};
    std::optional<Pushed> pushed{};  ///< For `sync_sources`: rows for the chosen push table.
  };

  SourceSync(Run& run, Survey& survey, Options options);

  /// Adds a result for each table that is published or has failed, even when it throws. Unless this
  /// is the `last` attempt, a table's fault that can pass is thrown before any changes are applied,
  /// so that the tables still become visible together.
  void run(bool last, std::vector<TableResult>& results);

  /// In the place of `run`, with Jobs::Options::following, as often as wanted: publishes one batch
  /// of what the feeds have. Tables that they have nothing for are left out, unless it `saves_all`
  /// and acknowledges. False where it cannot go on, and an ordinary run must see to the tables.
  bool follow(bool saves_all, std::vector<TableResult>& results);
  [[nodiscard]] bool is_behind() const { return followed_ && followed_->is_behind(); }

 private:
  void catch_up(Jobs& jobs, bool last, std::vector<TableResult>& results);
  void follow_with_models(bool catches_up, std::vector<TableResult>& results);
  void acknowledge();
  void stage_all(Jobs& jobs);
  void stage(Jobs& jobs, Job& job);
  void load_together(Jobs& jobs, const std::vector<Job*>& group);
  void publish_all(Jobs& jobs, bool last);
  void finish(const Jobs& jobs);
  void report(const Jobs& jobs, bool with_failures, std::vector<TableResult>& results);

  Run& run_;
  Survey& survey_;
  Options options_;
  Workbench bench_;
  std::optional<Feeds> own_feeds_;  ///< Unless the options lend any.
  std::optional<Jobs> followed_;
  bool a_model_fails_ = false;
  std::optional<std::int64_t> log_bytes_;
};

/// Syncs each source of the run, with its retries, and records the failures in the warehouse.
Report<TableResult> sync_sources(Run& run, const SourceSync::Options& options);

}  // namespace martsync
