#include "connectors/sqlserver/log_feed.h"

#include <array>

#include "connectors/feed_faults.h"
#include "connectors/sqlserver/change_record.h"
#include "data/digest.h"

namespace martsync::sqlserver {
namespace {

class RecordFeed final : public ChangeFeed {
 public:
  explicit RecordFeed(const FeedOptions& options)
      : control_(options), records_{change_tracking(control_), change_data_capture(control_)} {}

  Faults check(const std::vector<Followed>& tables) override {
    control_.require_snapshots();
    return faults_of(tables, [&](const Followed& table) { record(table.table); });
  }

  Faults attach(const std::vector<Followed>& tables,
                const std::vector<TableName>& /*others*/) override {
    Faults faults = check(tables);
    has_news();
    return faults;
  }

  std::string position(Snapshot& any, const SourceTable& table) override {
    auto& snapshot = dynamic_cast<FeedSnapshot&>(any);
    return label(snapshot, table) + record(table).position(snapshot, table);
  }

  std::string why_untrusted(Snapshot& any, const SourceTable& table,
                            const std::string& position) override {
    auto& snapshot = dynamic_cast<FeedSnapshot&>(any);
    if (!position.starts_with(record(table).name())) {
      return "it has gone from Change Tracking to change data capture, or back";
    }
    const std::string start = label(snapshot, table);
    return position.starts_with(start)
               ? record(table).why_untrusted(snapshot, table, position.substr(start.size()))
               : "the source database has been restored, or is another, since the last run";
  }

  bool read(Snapshot& any, std::vector<FeedRead>& tables, std::int64_t /*enough_bytes*/) override {
    auto& snapshot = dynamic_cast<FeedSnapshot&>(any);
    for (FeedRead& table : tables) {
      const SourceTable& source = table.selection.table;
      const std::string start = label(snapshot, source);
      table.position =
          start + record(source).read(snapshot, table, table.position.substr(start.size()));
    }
    return true;
  }

  bool has_news() override {
    std::map<const ChangeRecord*, std::string> now;
    for (const auto& [table, record] : chosen_) {
      if (!now.contains(record)) {
        now[record] = control_.connection->fetch_value(record->latest());
      }
    }
    return std::exchange(latest_, now) != now;
  }

  /// The server cleans up by its own settings, and keeps nothing for us.
  void acknowledge(const Positions& /*positions*/) override {}
  std::optional<std::int64_t> log_bytes() override { return std::nullopt; }
  std::vector<std::string> detach(bool /*every_project*/) override { return {}; }

 private:
  /// Change Tracking is preferred, as it is never behind.
  ChangeRecord& record(const SourceTable& table) {
    for (const std::unique_ptr<ChangeRecord>& each : records_) {
      if (!chosen_.contains(table.name) && each->covers(table)) {
        chosen_[table.name] = each.get();
      }
    }
    if (!chosen_.contains(table.name)) {
      throw Error("it has neither Change Tracking nor change data capture that this user can see",
                  "Enable one, and grant VIEW CHANGE TRACKING on the table or SELECT on the schema "
                  "cdc. Or use changes: trigger.");
    }
    return *chosen_.at(table.name);
  }

  std::string label(const FeedSnapshot& snapshot, const SourceTable& table) {
    return record(table).name() + " " + digest(snapshot.history()) + " ";
  }

  FeedControl control_;
  std::array<std::unique_ptr<ChangeRecord>, 2> records_;
  std::map<TableName, ChangeRecord*> chosen_;
  std::map<const ChangeRecord*, std::string> latest_;
};

}  // namespace

std::unique_ptr<ChangeFeed> open_log_feed(const FeedOptions& options) {
  return std::make_unique<RecordFeed>(options);
}

}  // namespace martsync::sqlserver
