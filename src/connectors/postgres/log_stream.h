#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>
#include <thread>

#include "connectors/postgres/connection.h"

namespace martsync::postgres {

/// A place in the write-ahead log.
using Lsn = std::uint64_t;
std::string lsn_text(Lsn lsn);
Lsn parse_lsn(const std::string& text);

/// What pgoutput is told, after its name, in the replication protocol or as a function's arguments.
std::string plugin_options(const std::string& publication, bool as_arguments);

/// pgoutput's messages from one slot. A thread of its own reads ahead, within a bound, and answers
/// the server: so the server decodes while the warehouse is written, and never takes us for dead.
class LogStream {
 public:
  /// Gives the transactions whose commit lies at `start` or after. Waits a while for a slot that
  /// is in use.
  LogStream(ConnectionOptions options, const std::string& slot, const std::string& publication,
            Lsn start);

  /// Waits for the next message, which is valid until the next call.
  std::string_view next();
  /// Whether a change to a row has arrived that `next` has not given yet.
  bool has_changes();
  /// Lets the server forget what lies before `lsn`. It is sent within a moment.
  void acknowledge(Lsn lsn) { to_acknowledge_ = lsn; }

 private:
  using Clock = std::chrono::steady_clock;

  void pump(const std::stop_token& stop);
  /// Returns how many bytes had arrived.
  std::size_t take_arrived();
  void report(bool wants_reply);
  void send_status(Lsn flushed, bool wants_reply);
  [[nodiscard]] bool is_full();

  ConnectionOptions options_;
  Connection connection_;
  std::size_t most_bytes_;

  // The reading thread's own.
  Lsn received_ = 0;
  Clock::time_point reported_at_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::string> blocks_;  ///< Each holds messages behind their lengths.
  std::size_t queued_bytes_ = 0;
  std::int64_t changes_queued_ = 0;
  std::exception_ptr failure_;
  std::atomic<Lsn> to_acknowledge_{0};

  // The caller's own.
  std::string block_;
  std::string_view unread_;
  std::int64_t changes_given_ = 0;

  std::jthread thread_;
};

}  // namespace martsync::postgres
