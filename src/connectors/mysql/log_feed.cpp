#include "connectors/mysql/log_feed.h"

#include <algorithm>

#include "connectors/feed_faults.h"
#include "connectors/mysql/batch_snapshots.h"
#include "connectors/mysql/binlog_reader.h"
#include "connectors/mysql/binlog_server.h"

namespace martsync::mysql {
namespace {

/// It takes no lock. A snapshot is known only to lie in a window of the log, so the rows that
/// change in that window are read from the snapshot, and the next read goes over it again.
class BinlogFeed final : public ChangeFeed {
 public:
  explicit BinlogFeed(const FeedOptions& options)
      : options_{Settings(options.source.url), options.source.cancellation, options.source.timeout},
        control_(options_),
        server_(control_, options_),
        snapshots_(options_) {}

  Faults check(const std::vector<Followed>& tables) override {
    server_.check();
    return faults_of(tables,
                     [&](const Followed& table) { Definition::of(control_, table.table.name); });
  }

  Faults attach(const std::vector<Followed>& tables,
                const std::vector<TableName>& /*others*/) override {
    Faults faults = check(tables);
    settled_ = server_.settled();
    return faults;
  }

  std::unique_ptr<Snapshot> snapshot(const std::vector<SourceTable>& tables) override {
    settled_ = server_.settled();
    std::unique_ptr<FeedSnapshot> taken = snapshots_.take(tables);
    taken->log_window = {settled_, server_.latest()};
    if (control_.is_mariadb()) {
      taken->log_window->start.place = taken->log_window->end.place =
          BinlogServer::committed(*taken->leader());
    }
    return taken;
  }

  std::string position(Snapshot& snapshot, const SourceTable& /*table*/) override {
    const LogWindow& window = placed(snapshot).log_window.value();
    read_up_to_ = std::min(read_up_to_.value_or(window.start.place), window.start.place);
    return text_of(window, {});
  }

  std::string why_untrusted(Snapshot& /*snapshot*/, const SourceTable& /*table*/,
                            const std::string& position) override {
    if (here(position)) {
      return "";
    }
    return LogPosition::parse(position).server == server_.identity()
               ? "the binary log no longer has the place of its copy: it was purged or reset"
               : "the source is another server, whose log does not go on from its copy";
  }

  bool read(Snapshot& any, std::vector<FeedRead>& tables, std::int64_t enough_bytes) override {
    FeedSnapshot& snapshot = placed(any);
    const LogWindow reached = snapshot.log_window.value();
    BinlogReader reader(snapshot, server_.folds_names());
    LogPlace from = reached.end.place;
    for (const FeedRead& table : tables) {
      const LogPosition position = here(table.position).value();
      from = std::min(from, position.window.start.place);
      reader.add(table, definition(table.selection.table.name), position);
    }
    const std::optional<LogPlace> stop = read_from(from, reached.end.place, reader, enough_bytes);
    read_up_to_ = stop.value_or(reached.start.place);
    for (std::size_t index = 0; index < tables.size(); ++index) {
      const BinlogReader::Follower& follower = reader.followers()[index];
      const LogPosition& last = follower.position;
      LogWindow window = reached;
      if (stop) {
        window = {{*stop, last.window.start.gtids}, {*stop, reached.end.gtids}};
      }
      window.start.place =
          std::max(std::min(window.start.place, follower.unsure_from), last.window.start.place);
      read_up_to_ = std::min(read_up_to_.value(), window.start.place);
      window.end.place = std::max(window.end.place, window.start.place);
      tables[index].position = text_of(window, last.bystanders);
    }
    if (reader.saw_definitions()) {
      definitions_.clear();
    }
    return !stop;
  }

  bool has_news() override { return server_.end() != read_up_to_; }

  /// The server expires its log by its own settings, and keeps nothing for us.
  void acknowledge(const Positions& /*positions*/) override {}
  std::optional<std::int64_t> log_bytes() override { return std::nullopt; }
  std::vector<std::string> detach(bool /*every_project*/) override { return {}; }

 private:
  FeedSnapshot& placed(Snapshot& any) {
    auto& snapshot = dynamic_cast<FeedSnapshot&>(any);
    if (!snapshot.log_window) {
      snapshot.log_window = {settled_, server_.latest()};
    }
    return snapshot;
  }

  std::string text_of(const LogWindow& window, const std::set<std::string>& bystanders) {
    return LogPosition{server_.identity(), server_.birth(window.start.place.file), window,
                       bystanders}
        .text();
  }

  /// The position in this server's log, if that goes on from it.
  std::optional<LogPosition> here(const std::string& text) {
    LogPosition position = LogPosition::parse(text);
    if (server_.continues(position)) {
      return position;
    }
    if (!located_.contains(text)) {
      located_[text] = server_.locate(position);
    }
    const std::optional<LogPlace>& place = located_[text];
    if (!place) {
      return std::nullopt;
    }
    // Another server may have logged the transactions in another order.
    position.window.start.place = *place;
    position.window.end.place = {UINT64_MAX, 0};
    return position;
  }

  /// A snapshot holds the table, so this is how it is in that.
  const Definition& definition(const TableName& table) {
    if (!definitions_.contains(table)) {
      definitions_.emplace(table, Definition::of(control_, table));
    }
    return definitions_.at(table);
  }

  /// Returns where it stopped, if that was short of `to`.
  std::optional<LogPlace> read_from(LogPlace from, LogPlace to, BinlogReader& reader,
                                    std::int64_t enough_bytes) {
    std::optional<LogPlace> stop;
    if (from >= to) {
      return stop;
    }
    // One that fails is not kept.
    std::unique_ptr<BinlogStream> stream = std::move(stream_);
    const std::optional<Error> fault = fault_of([&] {
      if (!stream || stream->place() != from) {
        stream = std::make_unique<BinlogStream>(options_, server_.file_name(from.file), from.offset,
                                                true);
      }
      if (!reader.read(*stream, enough_bytes)) {
        stop = stream->place();
      }
      stream_ = std::move(stream);
    });
    if (fault && fault->code != BinlogStream::unreadable) {
      throw Error(*fault);
    }
    for (const BinlogReader::Follower& follower : reader.followers()) {
      if (fault) {
        follower.read.sink->heal("the server cannot read its binary log on from its copy");
      }
    }
    return stop;
  }

  ConnectionOptions options_;
  Connection control_;
  BinlogServer server_;
  BatchSnapshots snapshots_;
  LogPoint settled_;  ///< As of just before the last snapshot.
  std::optional<LogPlace> read_up_to_;
  std::unique_ptr<BinlogStream> stream_;
  std::map<TableName, Definition> definitions_;
  std::map<std::string, std::optional<LogPlace>> located_;
};

}  // namespace

std::unique_ptr<ChangeFeed> open_log_feed(const FeedOptions& options) {
  return std::make_unique<BinlogFeed>(options);
}

}  // namespace martsync::mysql
