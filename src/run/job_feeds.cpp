// The part of Jobs that concerns the tables which follow a feed.

#include <algorithm>

#include "data/tuning.h"
#include "run/job.h"
#include "run/retry.h"

namespace martsync {

/// Decides whether the feed can bring the table up to date, or it joins the feed at the snapshot.
void Jobs::meet_feed(Job& job) {
  const std::scoped_lock lock(feeds_mutex_);
  Feeds& feeds = *options_.feeds;
  const Feeds::Method method = feed_method(job.request).value();
  ChangeFeed& feed = *feeds.open(method);
  TablePlan& plan = job.load->plan;
  if (job.method.is_fed()) {
    const std::string position = feeds.unlabelled(method, plan.before.value().position);
    if (position.empty()) {
      job.method = {Method::Way::Compare,
                    "its copy has been rolled back or cleaned since the last run"};
    } else if (feeds_are_read_) {
      job.method = {Method::Way::Compare, "its columns need wider types"};
    } else if (const std::string why = feed.why_untrusted(*snapshot_, job.request.table, position);
               !why.empty()) {
      job.method = {Method::Way::Compare, why};
      plan.events.push_back({"heal", why + "; it is compared with the source"});
    }
  }
  if (!options_.writes) {
    return;
  }
  if (job.method.is_fed()) {
    job.feeding = {plan.before.value().position,
                   std::make_unique<FedChanges>(bench_.context, plan,
                                                [this](std::int64_t bytes) { note_held(bytes); })};
  } else {
    job.feeding = {feeds.labelled(method, feed.position(*snapshot_, job.request.table)), nullptr};
  }
}

void Jobs::read_feeds() {
  bool may_stop_short = true;
  const bool is_first = !std::exchange(feeds_are_read_, true);
  held_bytes_ = 0;
  std::map<Feeds::Method, std::vector<Job*>> fed;
  for (Job* job : by_size()) {
    if (job->method.is_fed()) {
      fed[feed_method(job->request).value()].push_back(job);
    } else {
      may_stop_short = false;
    }
  }
  Feeds& feeds = *options_.feeds;
  // The first batch of a backlog is small, so that the warehouse is soon at work too.
  const std::int64_t enough_bytes =
      std::exchange(is_behind_, false) ? part_bytes() : part_bytes() / 4;
  for (const auto& [method, jobs] : fed) {
    std::vector<FeedRead> reads;
    for (Job* job : jobs) {
      Feeding& feeding = job->feeding.value();
      reads.push_back(feeding.changes->request(feeds.unlabelled(method, feeding.position)));
    }
    const std::optional<Error> failure = failure_of([&] {
      is_behind_ = !feeds.open(feed_method(jobs.front()->request).value())
                        ->read(*snapshot_, reads,
                               may_stop_short && fed.size() == 1 ? enough_bytes : INT64_MAX);
    });
    if (failure && (failure->spreads || failure->cause == Error::Cause::Cancelled)) {
      throw Error(*failure);
    }
    for (std::size_t index = 0; index < jobs.size(); ++index) {
      Job& job = *jobs[index];
      Feeding& feeding = job.feeding.value();
      feeding.position = feeds.labelled(method, reads[index].position);
      feeding.counts_copy = !options_.following && is_first;
      feeding.looks_again = !options_.following && !is_behind_;
      feeding.in_haste = options_.following || is_behind_ || !is_first;
      job.load->shows_time = is_behind_ ? job.load->plan.state.synced_at : std::nullopt;
      job.error = failure;
    }
  }
}

/// The tables share one allowance of memory.
void Jobs::note_held(std::int64_t bytes) {
  bench_.context.cancellation.check();
  held_bytes_ += bytes;
  if (held_bytes_ < 3 * part_bytes()) {
    return;
  }
  held_bytes_ = 0;
  for (Job& job : all) {
    if (job.feeding && job.feeding->changes) {
      job.feeding->changes->spill();
    }
  }
}

void Jobs::note_compared(Job& job) {
  if (is_behind_ && job.feeding) {
    const std::scoped_lock lock(feeds_mutex_);
    const Feeds::Method method = feed_method(job.request).value();
    job.feeding->position = job.load->position = options_.feeds->labelled(
        method, options_.feeds->open(method)->position(*snapshot_, job.request.table));
  }
}

bool Jobs::are_all_fed() const {
  return std::ranges::all_of(all,
                             [](const Job& job) { return !job.failed() && job.method.is_fed(); });
}

bool Jobs::next_batch() {
  Instant& instant = bench_.context.instant;
  instant = std::max(instant + std::chrono::microseconds(1), now());
  if (!is_behind_) {
    std::vector<SourceTable> tables;
    tables.reserve(all.size());
    for (const Job& job : all) {
      tables.push_back(job.request.table);
    }
    snapshot_.reset();
    snapshot_ = options_.feeds->snapshot(tables);
  }
  for (std::size_t index = 0; index < all.size(); ++index) {
    Job& job = all[index];
    if (job.failed()) {
      continue;
    }
    if (!job.widened.empty() || !is_alike(job.request.table, snapshot_->tables().at(index))) {
      return false;
    }
    TableLoad& load = *job.load;
    Feeding& feeding = job.feeding.value();
    const Feeds::Method method = feed_method(job.request).value();
    if (!options_.feeds->open(method)
             ->why_untrusted(*snapshot_, job.request.table,
                             options_.feeds->unlabelled(method, feeding.position))
             .empty()) {
      return false;
    }
    if (!std::exchange(job.is_idle, false)) {
      load.plan.before = load.plan.state;
      load.plan.events.clear();
      load.plan.logged_events.clear();
      job.events.clear();
      load.changes = load.history_changes = {};
      load.published = false;
      load.seconds = 0;
      load.staging.recycle();
      feeding.changes->start_again();
      job.method = choose_method(load.plan, *snapshot_, false);
    }
    if (!job.method.is_fed()) {
      return false;
    }
  }
  return true;
}

bool Jobs::is_alike(const SourceTable& before, const SourceTable& now) {
  return !now.fault && before.identity == now.identity && before.fingerprint == now.fingerprint &&
         before.columns == now.columns && before.key == now.key;
}

}  // namespace martsync
