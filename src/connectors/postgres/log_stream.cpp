#include "connectors/postgres/log_stream.h"

#include <fmt/format.h>
#include <poll.h>

#include "connectors/postgres/errors.h"
#include "connectors/postgres/wire.h"
#include "data/instant.h"
#include "data/sql_text.h"
#include "data/tuning.h"

namespace martsync::postgres {
namespace {

using std::chrono::milliseconds;

constexpr std::size_t block_bytes = 256 << 10;
constexpr milliseconds stream_step{50};

bool is_change(std::string_view message) {
  const char kind = message.front();
  return kind == 'I' || kind == 'U' || kind == 'D' || kind == 'T';
}

ConnectionOptions for_replication(ConnectionOptions options) {
  options.replication = true;
  return options;
}

}  // namespace

std::string lsn_text(Lsn lsn) { return fmt::format("{:X}/{:X}", lsn >> 32, lsn & 0xffffffff); }

Lsn parse_lsn(const std::string& text) {
  char* rest = nullptr;
  const Lsn upper = std::strtoull(text.c_str(), &rest, 16);
  return *rest == '/' ? upper << 32 | std::strtoull(rest + 1, nullptr, 16) : 0;
}

std::string plugin_options(const std::string& publication, bool as_arguments) {
  const std::vector<std::pair<std::string, std::string>> options{
      {"proto_version", "1"},
      {"publication_names", quote_name(publication)},
      {"binary", "true"},
      {"messages", "true"}};
  return join(options, ", ", [&](const auto& option) {
    return (as_arguments ? quote_text(option.first) + "," : quote_name(option.first)) + " " +
           quote_text(option.second);
  });
}

LogStream::LogStream(ConnectionOptions options, const std::string& slot,
                     const std::string& publication, Lsn start)
    : options_(for_replication(std::move(options))),
      connection_(options_),
      most_bytes_(std::max(block_bytes, static_cast<std::size_t>(part_bytes()))) {
  const std::string command =
      fmt::format("START_REPLICATION SLOT {} LOGICAL {} ({})", quote_name(slot), lsn_text(start),
                  plugin_options(publication, false));
  // The server takes a moment to notice that a reader was killed.
  for (const auto deadline = Clock::now() + lock_wait();;
       options_.cancellation.sleep(stream_step)) {
    try {
      connection_.start_copy(command);
      break;
    } catch (Error& error) {
      if (error.code != "55006") {
        throw;
      }
      if (Clock::now() >= deadline) {
        error.hint = "Another martsync is reading it, most likely martsync serve.";
        throw;
      }
    }
  }
  reported_at_ = Clock::now();
  thread_ = std::jthread([this](const std::stop_token& stop) {
    try {
      pump(stop);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      failure_ = std::current_exception();
      changed_.notify_all();
    }
  });
}

std::string_view LogStream::next() {
  if (unread_.empty()) {
    std::unique_lock lock(mutex_);
    for (; blocks_.empty(); changed_.wait_for(lock, stream_step)) {
      if (failure_) {
        std::rethrow_exception(failure_);
      }
      options_.cancellation.check();
    }
    block_ = std::move(blocks_.front());
    blocks_.pop_front();
    queued_bytes_ -= block_.size();
    unread_ = block_;
    changed_.notify_all();
  }
  wire::Reader reader(unread_);
  const std::string_view message = reader.take_field();
  unread_ = reader.rest();
  changes_given_ += is_change(message) ? 1 : 0;
  return message;
}

bool LogStream::has_changes() {
  const std::scoped_lock lock(mutex_);
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  return changes_queued_ > changes_given_ || queued_bytes_ >= most_bytes_;
}

bool LogStream::is_full() {
  std::unique_lock lock(mutex_);
  return !changed_.wait_for(lock, stream_step, [&] { return queued_bytes_ < most_bytes_; });
}

void LogStream::pump(const std::stop_token& stop) {
  const milliseconds between_reports = std::min(milliseconds(5000), options_.timeout / 3);
  Clock::time_point heard_at = Clock::now();
  while (!stop.stop_requested()) {
    const bool full = is_full();
    const std::size_t bytes = full ? 0 : take_arrived();
    if (full || bytes > 0) {
      heard_at = Clock::now();
    } else if (Clock::now() - heard_at > options_.timeout) {
      throw lost_connection(
          fmt::format("timed out after {:g} s of silence", options_.timeout.count() / 1e3),
          options_.url);
    }
    if (to_acknowledge_ != 0 || Clock::now() - reported_at_ >= between_reports) {
      report(!full);
    }
    if (bytes > 0 && bytes < block_bytes) {
      // The server sends each message alone. To be woken for each would slow both ends.
      std::this_thread::sleep_for(milliseconds(1));
    } else if (!full && bytes == 0) {
      pollfd socket{connection_.socket(), POLLIN, 0};
      poll(&socket, 1, static_cast<int>(stream_step.count()));
    }
  }
  report(false);
}

std::size_t LogStream::take_arrived() {
  std::string block;
  std::int64_t changes = 0;
  std::size_t bytes = 0;
  bool wants_reply = false;
  while (bytes < block_bytes) {
    const std::string_view arrived = connection_.receive_arrived();
    if (arrived.empty()) {
      break;
    }
    bytes += arrived.size();
    wire::Reader reader(arrived);
    const char kind = reader.take<char>();
    received_ = std::max(received_, reader.take<Lsn>());
    reader.take(kind == 'w' ? 2 * sizeof(Lsn) : sizeof(Lsn));
    if (reader.rest().empty()) {
      wire::Reader::malformed();
    }
    if (kind == 'w') {
      wire::put(block, static_cast<std::int32_t>(reader.rest().size()));
      block += reader.rest();
      changes += is_change(reader.rest()) ? 1 : 0;
    } else {
      wants_reply |= reader.take<char>() != 0;
    }
  }
  if (wants_reply) {
    report(false);
  }
  if (!block.empty()) {
    const std::scoped_lock lock(mutex_);
    queued_bytes_ += block.size();
    changes_queued_ += changes;
    blocks_.push_back(std::move(block));
    changed_.notify_all();
  }
  return bytes;
}

/// A server that is shutting down waits until a reader has flushed all that was sent, or, where
/// it names no flushed place, has received it. So that place is named only to acknowledge.
void LogStream::report(bool wants_reply) {
  if (const Lsn lsn = to_acknowledge_.exchange(0); lsn != 0) {
    send_status(lsn, false);
  }
  send_status(0, wants_reply);
  reported_at_ = Clock::now();
}

void LogStream::send_status(Lsn flushed, bool wants_reply) {
  std::string status = "r";
  wire::put(status, std::max(received_, flushed));
  wire::put(status, flushed);
  wire::put(status, flushed);
  wire::put(status, now().time_since_epoch().count() - wire::epoch_microseconds);
  status += static_cast<char>(wants_reply);
  connection_.send(status);
}

}  // namespace martsync::postgres
