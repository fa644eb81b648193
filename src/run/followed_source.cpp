#include "run/followed_source.h"

#include <algorithm>

#include "run/retry.h"
#include "run/shared_warehouse.h"

namespace martsync {
namespace {

using std::chrono::seconds;

/// Each batch costs the source a snapshot, however few changes it has.
constexpr std::chrono::milliseconds between_batches{25};
/// Each also costs a lake one more file.
constexpr std::chrono::milliseconds between_lake_files{5000};
/// Tables that had no change are not written with each batch, so their positions are saved, and
/// the source acknowledged, only this often.
constexpr seconds between_saves{5};
/// It also renews the lag, and notices what changes a table with no word in its feed.
constexpr seconds between_idle_saves{30};
constexpr seconds idle_before_rest{1};
/// For new tables, and for what only a pass over a whole table shows.
constexpr seconds between_starts{600};

template <typename Duration>
Duration doubled(Duration first, int times, Duration most) {
  constexpr int most_times = 16;
  return std::min<Duration>(first * (1 << std::min(times, most_times)), most);
}

/// What is built from the tables may need other models too, such as a calendar.
void choose_parents(Models& models) {
  std::set<const Model*> chosen;
  const auto& all = models.graph().models();
  for (auto model = all.rbegin(); model != all.rend(); ++model) {
    if (models.is_chosen(*model) || chosen.contains(&*model)) {
      chosen.insert(&*model);
      chosen.insert(model->parents.begin(), model->parents.end());
    }
  }
  models.choose(chosen);
}

void append(Report<TableResult>& report, Report<TableResult> more) {
  std::ranges::move(more.tables, std::back_inserter(report.tables));
  std::ranges::move(more.errors, std::back_inserter(report.errors));
}

}  // namespace

FollowedSource::FollowedSource(const ProjectSettings& project, std::string name, Control& control)
    : project_(project), name_(std::move(name)), control_(control) {
  for (SourceSettings& source : project_.sources) {
    source.retry.attempts = 1;
  }
}

bool FollowedSource::advance(Report<TableResult>& report) {
  bool worked = true;
  const std::optional<Error> failure = failure_of([&] {
    if (Clock::now() >= starts_at_) {
      start(report);
    } else {
      worked = survey_ && go_on(report);
    }
  });
  if (failure && failure->cause != Error::Cause::Cancelled) {
    // What lasts is met again by the next start, which also records it in the warehouse.
    if (survey_) {
      control_.log(name_ + ": " + failure->message + "; starting again");
    } else {
      report.errors.push_back(failure->about(name_));
    }
    pause();
  }
  return worked;
}

void FollowedSource::start(Report<TableResult>& report) {
  start_again();
  run_ = std::make_unique<Run>(project_, std::vector{name_ + ".*+"},
                               WarehouseOptions::Access::Write, control_);
  choose_parents(run_->models());
  const Survey& found = *std::ranges::find(
      run_->surveys(), name_, [](const Survey& survey) { return survey.settings->name; });
  if (!found.failure) {
    feeds_ = std::make_unique<Feeds>(project_, *found.settings,
                                     StateStore(run_->warehouse()).read(), control_);
  }
  Report<TableResult> synced =
      sync_sources(*run_, {.jobs = {.feeds = feeds_.get()}, .followed_of = name_});
  Survey survey{found.settings, nullptr, {}, found.selected, {}, std::nullopt, found.engine};
  for (TableRequest* table : found.chosen) {
    const auto result = std::ranges::find(synced.tables, table->target, &TableResult::table);
    if (result != synced.tables.end() && result->ok()) {
      survey.chosen.push_back(table);
    }
  }
  const bool all_well = synced.ok();
  append(report, std::move(synced));
  if (found.failure) {
    pause();
    return;
  }
  failing_starts_ = all_well ? 0 : failing_starts_ + 1;
  saved_at_ = worked_at_ = Clock::now();
  starts_at_ = saved_at_ + (all_well ? between_starts
                                     : doubled(seconds(1), failing_starts_, between_starts / 2));
  if (survey.chosen.empty()) {
    const Clock::time_point next = starts_at_;
    start_again();
    starts_at_ = next;
  } else {
    survey_ = std::move(survey);
  }
}

bool FollowedSource::go_on(Report<TableResult>& report) {
  const Clock::time_point at = Clock::now();
  const bool is_behind = sync_ && sync_->is_behind();
  if (!is_behind && at < next_batch_at_) {
    return false;
  }
  if (is_behind || feeds_->have_news(survey_.value().chosen)) {
    const std::size_t reported = report.tables.size();
    batch(at - saved_at_ >= between_saves, report);
    next_batch_at_ =
        at + (has_written_lake(std::span(report.tables).subspan(reported)) ? between_lake_files
                                                                           : between_batches);
    worked_at_ = Clock::now();
    return true;
  }
  const bool is_idle = at - worked_at_ >= idle_before_rest;
  if ((is_idle && has_unsaved_) || at - saved_at_ >= between_idle_saves) {
    batch(true, report);
  }
  if (is_idle) {
    rest();
  }
  return false;
}

void FollowedSource::batch(bool saves_all, Report<TableResult>& report) {
  if (!sync_) {
    sync_ = std::make_unique<SourceSync>(
        *run_, survey_.value(),
        SourceSync::Options{.jobs = {.feeds = feeds_.get(), .following = true}});
  }
  if (!sync_->follow(saves_all, report.tables)) {
    pause();
    return;
  }
  if (!report.ok()) {
    starts_at_ = std::min(starts_at_, Clock::now() + between_idle_saves);
  }
  has_unsaved_ = !saves_all;
  if (saves_all) {
    saved_at_ = Clock::now();
    setbacks_ = 0;
  }
}

bool FollowedSource::has_written_lake(std::span<const TableResult> results) const {
  return survey_ && std::ranges::any_of(survey_->chosen, [&](const TableRequest* table) {
           return table->settings.lake &&
                  std::ranges::any_of(results, [&](const TableResult& result) {
                    return result.changed && result.table == table->target;
                  });
         });
}

void FollowedSource::pause() {
  using std::chrono::milliseconds;
  start_again();
  if (control_.shared != nullptr) {
    control_.shared->renew();
  }
  constexpr milliseconds first{50};
  constexpr milliseconds longest{10'000};
  starts_at_ = Clock::now() + doubled(first, setbacks_++, longest);
}

void FollowedSource::rest() {
  sync_.reset();
  run_->release_warehouse();
}

void FollowedSource::start_again() {
  sync_.reset();
  survey_.reset();
  feeds_.reset();
  run_.reset();
  has_unsaved_ = false;
  starts_at_ = {};
}

}  // namespace martsync
