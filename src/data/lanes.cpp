#include "data/lanes.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <optional>

#include "data/failpoint.h"

namespace martsync {
namespace {

/// The parts that the lanes of one scan share out.
struct Queue {
  const Scan& scan;
  std::atomic<std::size_t> next_part{0};
  std::atomic<std::int64_t> rows{0};
};

class Lane final : public Rows {
 public:
  explicit Lane(Queue& queue) : queue_(queue) {}

  bool open_next_part() {
    part_.reset();  // Frees its connection for the next.
    const std::size_t index = queue_.next_part++;
    if (index < queue_.scan.parts.size()) {
      part_ = queue_.scan.parts[index]();
    }
    return part_ != nullptr;
  }

  bool next(Batch& batch) override {
    return take([&] { return part_->next(batch) ? batch.size() : 0; }) > 0;
  }
  std::size_t next_undecoded(std::string& bytes) override {
    return take([&] { return part_->next_undecoded(bytes); });
  }

 private:
  template <typename Read>
  std::size_t take(const Read& read) {
    for (; part_ != nullptr; open_next_part()) {
      if (const std::size_t rows = read(); rows > 0) {
        queue_.rows += static_cast<std::int64_t>(rows);
        return rows;
      }
    }
    return 0;
  }

  Queue& queue_;
  std::unique_ptr<Rows> part_;
};

/// Hands batches from several threads to one.
class Funnel final : public Rows {
 public:
  /// False once the funnel is closed.
  bool put(Batch batch) {
    constexpr std::size_t most_waiting = 4;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || waiting_.size() < most_waiting; });
    waiting_.push_back(std::move(batch));
    changed_.notify_all();
    return !closed_;
  }

  /// With a `failure`, the stream throws it rather than end.
  void close(const std::exception_ptr& failure) {
    const std::scoped_lock lock(mutex_);
    failure_ = failure_ ? failure_ : failure;
    closed_ = true;
    changed_.notify_all();
  }

  bool next(Batch& batch) override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || !waiting_.empty(); });
    if (failure_) {
      std::rethrow_exception(failure_);
    }
    if (waiting_.empty()) {
      return false;
    }
    batch.refer_to(current_.emplace(std::move(waiting_.front())));
    waiting_.pop_front();
    changed_.notify_all();
    return true;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Batch> waiting_;
  std::optional<Batch> current_;
  bool closed_ = false;
  std::exception_ptr failure_;
};

class ProducedRows final : public Rows {
 public:
  explicit ProducedRows(std::function<void(const std::function<void(Batch)>&)> produce)
      : producer_([this, work = std::move(produce)] {
          try {
            work([this](Batch batch) {
              if (!funnel_.put(std::move(batch))) {
                throw Error("the rows are no longer wanted");
              }
            });
            funnel_.close(nullptr);
          } catch (...) {
            funnel_.close(std::current_exception());
          }
        }) {}
  ~ProducedRows() override { funnel_.close(nullptr); }

  bool next(Batch& batch) override { return funnel_.next(batch); }

 private:
  Funnel funnel_;
  std::jthread producer_;
};

class CountedRows final : public Rows {
 public:
  CountedRows(std::unique_ptr<Rows> rows, std::function<void(std::size_t)> count)
      : rows_(std::move(rows)), count_(std::move(count)) {}

  bool next(Batch& batch) override { return note(rows_->next(batch) ? batch.size() : 0) > 0; }
  std::size_t next_undecoded(std::string& bytes) override {
    return note(rows_->next_undecoded(bytes));
  }

 private:
  std::size_t note(std::size_t rows) {
    if (rows == 0) {
      failpoint("mid_read");
    }
    count_(rows);
    return rows;
  }

  std::unique_ptr<Rows> rows_;
  std::function<void(std::size_t)> count_;
};

}  // namespace

std::int64_t read_in_lanes(const Scan& scan, Workers& workers,
                           const std::function<void(Rows&)>& consume) {
  Queue queue{scan};
  workers.for_each(std::min(scan.parts.size(), workers.count()), [&](std::size_t) {
    try {
      if (Lane lane(queue); lane.open_next_part()) {
        consume(lane);
      }
    } catch (...) {
      queue.next_part = scan.parts.size();
      throw;
    }
  });
  return queue.rows;
}

std::int64_t read_batches(const Scan& scan, Workers& workers,
                          const std::function<void(const Batch&)>& consume) {
  return read_in_lanes(scan, workers, [&](Rows& rows) {
    for (Batch batch(scan.columns); rows.next(batch); batch.clear()) {
      consume(batch);
    }
  });
}

std::int64_t read_as_one(const Scan& scan, Workers& workers,
                         const std::function<void(Rows&)>& consume) {
  Funnel funnel;
  std::shared_future<void> consumer = std::async(std::launch::async, [&] {
    try {
      consume(funnel);
    } catch (...) {
      funnel.close(std::current_exception());
      throw;
    }
  });
  std::int64_t read = 0;
  try {
    read = read_in_lanes(scan, workers, [&](Rows& rows) {
      for (Batch batch(scan.columns); rows.next(batch); batch = Batch(scan.columns)) {
        if (!funnel.put(std::move(batch))) {
          std::shared_future<void>(consumer).get();
        }
      }
    });
    funnel.close(nullptr);
  } catch (...) {
    funnel.close(std::current_exception());
  }
  consumer.get();
  return read;
}

std::unique_ptr<Rows> produced(std::function<void(const std::function<void(Batch)>&)> produce) {
  return std::make_unique<ProducedRows>(std::move(produce));
}

Scan counted(Scan scan, const std::function<void(std::size_t)>& count) {
  for (Scan::Part& part : scan.parts) {
    part = [open = std::move(part), count] { return std::make_unique<CountedRows>(open(), count); };
  }
  return scan;
}

}  // namespace martsync
