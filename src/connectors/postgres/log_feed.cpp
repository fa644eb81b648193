#include "connectors/postgres/log_feed.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <sstream>

#include "connectors/postgres/feed_base.h"
#include "connectors/postgres/log_reader.h"
#include "connectors/postgres/log_setup.h"
#include "data/sql_text.h"

namespace martsync::postgres {
namespace {

// A table that leaves a publication and comes back has a new row there.
constexpr const char* membership = R"(
  (select concat_ws(' ', p.oid, p.xmin, (select oid from pg_publication_rel where prpubid = p.oid and prrelid = c.oid){})
   from pg_publication p where pubname = {}))";
constexpr const char* schema_membership = R"(,
  (select concat(oid, ' ', c.xmin) from pg_publication_namespace where pnpubid = p.oid and pnnspid = c.relnamespace))";

class LogFeed final : public FeedBase {
 public:
  explicit LogFeed(const FeedOptions& options)
      : FeedBase(options), setup_(control_, options), types_(control_) {}

  Faults check(const std::vector<Followed>& tables) override {
    check_is_primary();
    setup_.check_server();
    return for_each(tables, [&](const Followed& table) { setup_.check_table(table); });
  }

  Faults attach(const std::vector<Followed>& tables,
                const std::vector<TableName>& others) override {
    Faults faults = check(tables);
    if (faults.size() == tables.size()) {
      return faults;
    }
    std::vector<TableName> kept = others;
    for (const Followed& table : tables) {
      kept.push_back(table.table.name);
    }
    setup_.prepare(kept);
    faults.merge(for_each(tables, [&](const Followed& table) {
      if (!faults.contains(table.table.name)) {
        setup_.publish(table);
      }
    }));
    confirmed_ = setup_.slot().value().confirmed;
    const TextRow start = control_.fetch("select pg_current_wal_flush_lsn(), txid_current()")[0];
    attached_at_ = parse_lsn(start[0].value_or(""));
    attached_id_ = std::stoll(start[1].value_or(""));
    return faults;
  }

  std::string position(Snapshot& snapshot, const SourceTable& table) override {
    auto& shared = dynamic_cast<SharedSnapshot&>(snapshot);
    // Only what was visible is ever acknowledged. Unless a transaction has been open since before
    // we attached, the same goes for all that had been logged by then.
    const bool all_ended = shared.visibility().oldest_running > attached_id_;
    const Lsn lsn = std::max(confirmed_, all_ended ? attached_at_ : 0);
    return Position{{lsn, marker(shared), shared.visibility()}, marks(shared, table)}.text();
  }

  std::string why_untrusted(Snapshot& snapshot, const SourceTable& table,
                            const std::string& position) override {
    const Position last = Position::parse(position);
    const Marks& now = marks(dynamic_cast<SharedSnapshot&>(snapshot), table);
    if (now.server == last.marks.server && !reader_) {
      const std::optional<LogSetup::Slot> slot = setup_.slot();
      if (!slot || slot->lost || slot->confirmed > last.reach.lsn) {
        return "its slot was lost, or has moved past the copy";
      }
      if (now.started != last.marks.started && now.setup == last.marks.setup &&
          slot->confirmed < last.reach.marker.lsn && !is_in_log(last.reach.marker)) {
        return "the source has been put back to an earlier state";
      }
    }
    return now.why_not(last.marks, "it was out of the publication for a while");
  }

  bool read(Snapshot& snapshot, std::vector<FeedRead>& tables, std::int64_t enough_bytes) override {
    auto& shared = dynamic_cast<SharedSnapshot&>(snapshot);
    std::deque<LogReader::Table> parts;
    Lsn start = std::numeric_limits<Lsn>::max();
    for (const FeedRead& table : tables) {
      const Relation& relation = shared.relation(table.selection.table.name);
      parts.push_back({{table, shared, types_, relation.defers_uniqueness},
                       *table.sink,
                       Position::parse(table.position).reach,
                       relation.members});
      start = std::min(start, parts.back().reach.lsn);
    }
    const Marker end = marker(shared);
    LogReader::Outcome outcome{};
    try {
      outcome = reader_from(start).read(parts, shared.visibility(), end, enough_bytes);
    } catch (...) {
      reader_.reset();
      throw;
    }
    for (std::size_t index = 0; index < tables.size(); ++index) {
      const Reach reach{std::max(outcome.lsn, parts[index].reach.lsn), end,
                        outcome.reached ? shared.visibility() : Visibility{}};
      tables[index].position = Position{reach, marks(shared, tables[index].selection.table)}.text();
    }
    return outcome.reached;
  }

  bool has_news() override { return !reader_ || reader_->has_changes(); }

  void acknowledge(const Positions& positions) override {
    std::optional<Lsn> least;
    for (const auto& [table, position] : positions) {
      least = std::min(least.value_or(UINT64_MAX), Position::parse(position).reach.lsn);
    }
    if (!least &&
        control_
            .fetch(fmt::format("select where txid_snapshot_xmin(txid_current_snapshot()) > {}",
                               attached_id_))
            .empty()) {
      return;
    }
    const Lsn lsn = least.value_or(attached_at_);
    if (lsn <= confirmed_) {
      return;
    }
    if (reader_) {
      reader_->acknowledge(lsn);
    } else if (!advance(lsn)) {
      return;
    }
    confirmed_ = lsn;
  }

  std::optional<std::int64_t> log_bytes() override {
    const std::optional<LogSetup::Slot> slot = setup_.slot();
    return slot ? std::optional(slot->held_bytes) : std::nullopt;
  }

  std::vector<std::string> detach(bool every_project) override {
    reader_.reset();
    return setup_.remove(every_project);
  }

 private:
  struct Position {
    Reach reach;
    Marks marks;

    [[nodiscard]] std::string text() const {
      return fmt::format("{} {} {} {} {}", lsn_text(reach.lsn), lsn_text(reach.marker.lsn),
                         reach.marker.token, reach.visibility.text(), marks.text());
    }
    static Position parse(const std::string& text) {
      std::istringstream stream(text);
      std::array<std::string, 4> words;
      stream >> words[0] >> words[1] >> words[2] >> words[3];
      Position position{
          {parse_lsn(words[0]), {parse_lsn(words[1]), words[2]}, Visibility::parse(words[3])}, {}};
      position.marks.read(stream);
      return position;
    }
  };

  [[nodiscard]] std::string setup_mark() const override {
    return fmt::format(membership, control_.version() >= 150000 ? schema_membership : "",
                       quote_text(setup_.publication()));
  }

  /// The marker's own commit makes each snapshot differ from the last.
  const Marker& marker(const SharedSnapshot& snapshot) {
    if (const std::string instant = snapshot.visibility().text(); instant != marked_snapshot_) {
      marker_.token = fmt::format("{:08x}{:08x}", random_(), random_());
      marker_.lsn = parse_lsn(
          control_
              .fetch(fmt::format("set local synchronous_commit = local; "
                                 "select pg_logical_emit_message(true, 'martsync', '{}'::text)",
                                 marker_.token))[0][0]
              .value_or(""));
      marked_snapshot_ = instant;
    }
    return marker_;
  }

  /// A server whose files were put back from a copy has the same identity and the same slot, but
  /// another log from some point on.
  bool is_in_log(const Marker& marker) {
    constexpr Lsn room_for_commit = 4 << 20;
    if (!found_markers_.contains(marker.token)) {
      const std::string found = fmt::format(
          "select from pg_logical_slot_peek_binary_changes({}, '{}', null, {}) "
          "where get_byte(data, 0) = ascii('M') and position({}::bytea in data) > 0",
          quote_text(setup_.slot_name()), lsn_text(marker.lsn + room_for_commit),
          plugin_options(setup_.publication(), true), quote_text(marker.token));
      found_markers_[marker.token] = !control_.fetch(found).empty();
    }
    return found_markers_.at(marker.token);
  }

  LogReader& reader_from(Lsn start) {
    if (reader_ && reader_->can_resume(start)) {
      return *reader_;
    }
    reader_.reset();
    reader_.emplace(options_, setup_.slot_name(), setup_.publication(), start);
    // The server would start from there without a word. Now that we have the slot, it stays.
    if (const auto slot = setup_.slot(); !slot || slot->confirmed > start) {
      Error error("another reader has moved the slot " + setup_.slot_name() + " past the copy");
      error.retry = Error::Retry::Later;
      throw error;
    }
    return *reader_;
  }

  /// False where another reader has the slot, and will move it itself.
  bool advance(Lsn lsn) {
    try {
      control_.execute(fmt::format(
          "select pg_replication_slot_advance(slot_name, '{0}') from pg_replication_slots "
          "where slot_name = {1} and confirmed_flush_lsn < '{0}'",
          lsn_text(lsn), quote_text(setup_.slot_name())));
      return true;
    } catch (const Error& error) {
      if (error.code != "55006") {
        throw;
      }
      return false;
    }
  }

  LogSetup setup_;
  LoggedTypes types_;
  Lsn confirmed_ = 0;
  Lsn attached_at_ = 0;
  std::int64_t attached_id_ = 0;
  std::random_device random_;
  std::string marked_snapshot_;
  Marker marker_;
  std::map<std::string, bool> found_markers_;
  std::optional<LogReader> reader_;
};

}  // namespace

std::unique_ptr<ChangeFeed> open_log_feed(const FeedOptions& options) {
  return std::make_unique<LogFeed>(options);
}

}  // namespace martsync::postgres
