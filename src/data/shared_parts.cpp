#include "data/shared_parts.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "data/tuning.h"

namespace martsync {
namespace {

/// One pass over the stream.
class Pass {
 public:
  bool next(const Scan::Part& open, Batch& batch) {
    const std::scoped_lock lock(mutex_);
    if (failure_) {
      std::rethrow_exception(failure_);
    }
    try {
      if (!rows_ && !ended_) {
        rows_ = open();
      }
      ended_ = ended_ || !rows_->next(batch);
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
    if (ended_) {
      rows_.reset();
    }
    return !ended_;
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<Rows> rows_;
  std::exception_ptr failure_;
  bool ended_ = false;
};

struct Stream {
  Scan::Part open;
  std::vector<std::size_t> openings;  ///< Of each part.
  std::deque<Pass> passes{};
  std::mutex mutex{};
};

class Share final : public Rows {
 public:
  Share(std::shared_ptr<Stream> stream, std::size_t part) : stream_(std::move(stream)) {
    const std::scoped_lock lock(stream_->mutex);
    const std::size_t pass = stream_->openings[part]++;
    pass_ =
        pass < stream_->passes.size() ? &stream_->passes[pass] : &stream_->passes.emplace_back();
  }

  bool next(Batch& batch) override { return pass_->next(stream_->open, batch); }

 private:
  std::shared_ptr<Stream> stream_;
  Pass* pass_;
};

}  // namespace

std::vector<Scan::Part> shared_parts(std::int64_t bytes, Scan::Part open) {
  constexpr std::int64_t most = 8;
  const auto count = static_cast<std::size_t>(std::min(bytes / part_bytes() + 1, most));
  if (count == 1) {
    return {std::move(open)};
  }
  const auto stream = std::make_shared<Stream>();
  stream->open = std::move(open);
  stream->openings.resize(count);
  std::vector<Scan::Part> parts;
  parts.reserve(count);
  for (std::size_t part = 0; part < count; ++part) {
    parts.emplace_back([stream, part] { return std::make_unique<Share>(stream, part); });
  }
  return parts;
}

}  // namespace martsync
