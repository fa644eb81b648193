#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "connectors/sqlserver/change_record.h"
#include "data/sql_text.h"
#include "data/tuning.h"

namespace martsync::sqlserver {
namespace {

/// It has the primary keys that changed, as of the very snapshot in which it is read.
class ChangeTracking final : public ChangeRecord {
 public:
  explicit ChangeTracking(const FeedControl& control) : control_(control) {}

  [[nodiscard]] std::string name() const override { return "tracking"; }

  bool covers(const SourceTable& table) override {
    if (control_.connection->fetch("select 1" + entry_of(table)).empty()) {
      return false;
    }
    try {
      control_.connection->fetch("select 1 from " + changes(table, INT64_MAX) + " where 1 = 0");
    } catch (Error& error) {
      if (error.code.ends_with("/229")) {
        error.hint = "Grant VIEW CHANGE TRACKING on it to this user.";
      }
      throw;
    }
    return true;
  }

  [[nodiscard]] std::string latest() const override {
    return "select " + stand_ins_ + "change_tracking_current_version()";
  }

  std::string position(FeedSnapshot& snapshot, const SourceTable& table) override {
    return versions(snapshot, table).text();
  }

  std::string why_untrusted(FeedSnapshot& snapshot, const SourceTable& table,
                            const std::string& position) override {
    return why_not(versions(snapshot, table), position);
  }

  std::string read(FeedSnapshot& snapshot, const FeedRead& table,
                   const std::string& position) override {
    const SourceTable& source = table.selection.table;
    const std::int64_t last = Versions::parse(position).current;
    const std::string changed = changes(source, last);
    const auto has_any = [&](const std::string& condition) {
      return !snapshot
                  .fetch(source.name, "select top 1 1 from " + changed + where_clause(condition))
                  .empty();
    };
    const auto is_collated = [&](const Column& column) {
      return !snapshot.relation(table.selection).types.at(column.name).is_plain();
    };
    table.sink->attempt([&] {
      if (!has_any("")) {
        return;
      }
      if (names_of(table.key) != source.key) {
        table.sink->compare("Change Tracking notes the primary key, and the copy has another");
      } else if (std::ranges::any_of(table.key, is_collated) &&
                 has_any(fmt::format(
                     "SYS_CHANGE_OPERATION <> 'I' and SYS_CHANGE_CREATION_VERSION > {}", last))) {
        // It gives one spelling for all the keys that the collation takes to be equal.
        table.sink->compare("a key was deleted and inserted again, perhaps in other letter case");
      } else {
        read_again(snapshot, table, "select " + join(key_names(table)) + " from " + changed);
      }
    });
    // A truncate is not held back by the snapshot.
    const Versions now = versions(snapshot, source);
    if (const std::string why = why_not(now, position); !why.empty()) {
      table.sink->heal(why);
    }
    return now.text();
  }

 private:
  /// Each is -1 where the table is not tracked.
  struct Versions {
    static Versions parse(const std::string& text) {
      Versions read;
      std::istringstream(text) >> read.current >> read.begun;
      return read;
    }
    [[nodiscard]] std::string text() const { return fmt::format("{} {}", current, begun); }

    std::int64_t current = -1;
    std::int64_t begun = -1;
    std::int64_t least_valid = -1;
  };

  static std::string why_not(const Versions& now, const std::string& position) {
    const Versions last = Versions::parse(position);
    if (now.least_valid < 0 || now.begun != last.begun) {
      return "it was truncated, or its Change Tracking was off for a while";
    }
    if (now.current < last.current) {
      return "Change Tracking has started again from an earlier version";
    }
    return now.least_valid > last.current
               ? "Change Tracking has cleaned up changes that the copy lacks"
               : "";
  }

  Versions versions(FeedSnapshot& snapshot, const SourceTable& table) const {
    const TextTable rows = snapshot.fetch(
        table.name, fmt::format("{}, begin_version, {}change_tracking_min_valid_version({}){}",
                                latest(), stand_ins_, table.identity, entry_of(table)));
    const auto at = [&](std::size_t index) -> std::int64_t {
      return rows.empty() ? -1 : std::stoll(rows[0].at(index).value_or("-1"));
    };
    return {at(0), at(1), at(2)};
  }

  [[nodiscard]] std::string entry_of(const SourceTable& table) const {
    return fmt::format(" from {}change_tracking_tables where object_id = {}",
                       stand_ins_.empty() ? "sys." : stand_ins_, table.identity);
  }

  [[nodiscard]] std::string changes(const SourceTable& table, std::int64_t after) const {
    return stand_ins_.empty()
               ? fmt::format("changetable(changes {}, {}) c", table_sql(table.name), after)
               : fmt::format("{}{}({}) c", stand_ins_, quote_name("changes_" + table.name.name),
                             after);
  }

  const FeedControl& control_;
  /// For tests on a server that has no Change Tracking: `SCHEMA.`, where its view and functions are
  /// imitated. CHANGETABLE is syntax, which no function can take the place of.
  std::string stand_ins_ = environment_text("MARTSYNC_TRACKING_STAND_INS");
};

}  // namespace

std::unique_ptr<ChangeRecord> change_tracking(const FeedControl& control) {
  return std::make_unique<ChangeTracking>(control);
}

}  // namespace martsync::sqlserver
