#include "connectors/postgres/trigger_feed.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "connectors/postgres/copy_rows.h"
#include "connectors/postgres/feed_base.h"
#include "connectors/postgres/trigger_setup.h"
#include "data/sql_text.h"

namespace martsync::postgres {
namespace {

// To disable a trigger and enable it again gives its row a new xmin.
constexpr const char* installation = R"(
  (select concat_ws(' ', t.xmin, tgenabled, p.xmin) from pg_trigger t join pg_proc p on p.oid = tgfoid
   where tgrelid = c.oid and tgname = '{0}'),
  (select string_agg(oid::text, ' ' order by oid) from pg_class where relname in ('changes_{1}', 'purged_{1}')))";

/// Entries are taken by what a snapshot sees, never by their order: so it makes no difference in
/// which order transactions commit.
class TriggerFeed final : public FeedBase {
 public:
  explicit TriggerFeed(const FeedOptions& options)
      : FeedBase(options),
        id_(options.id),
        setup_(control_, options.source.cancellation, options.id) {}

  Faults check(const std::vector<Followed>& tables) override {
    check_is_primary();
    setup_.check_database();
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
      keys_[table.table.name] = table.key;
    }
    setup_.prepare(kept);
    faults.merge(for_each(tables, [&](const Followed& table) {
      if (!faults.contains(table.table.name)) {
        setup_.install(table);
      }
    }));
    return faults;
  }

  std::string position(Snapshot& snapshot, const SourceTable& table) override {
    auto& shared = dynamic_cast<SharedSnapshot&>(snapshot);
    return fmt::format("{} {} {}", table.identity, shared.visibility().text(),
                       marks(shared, table).text());
  }

  std::string why_untrusted(Snapshot& snapshot, const SourceTable& table,
                            const std::string& position) override {
    auto& shared = dynamic_cast<SharedSnapshot&>(snapshot);
    const Position last(position);
    const Marks& now = marks(shared, table);
    if (std::string why = now.why_not(last.marks, "its trigger was missing or disabled");
        !why.empty()) {
      return why;
    }
    if (purged_at_ != shared.visibility().text()) {
      purged_.clear();
      for (const TextRow& row : shared.readers().fetch({}, "table " + setup_.purged())) {
        purged_[row[0].value_or("")] = Visibility::parse(row[1].value_or(""));
      }
      purged_at_ = shared.visibility().text();
    }
    const Visibility& purged = purged_[table.identity];
    if (!last.visibility.covers(purged)) {
      return "entries of its trigger were purged before the copy had them";
    }
    // Unless it remembers that position, a server that was down may have been put back.
    return now.started != last.marks.started && !purged.covers(last.visibility)
               ? "the source has restarted, and may have been put back to an earlier state"
               : "";
  }

  bool read(Snapshot& snapshot, std::vector<FeedRead>& tables,
            std::int64_t /*enough_bytes*/) override {
    auto& shared = dynamic_cast<SharedSnapshot&>(snapshot);
    std::map<std::string, bool> has_all_keys;
    for (const TextRow& row : shared.readers().fetch(
             {}, fmt::format("select relation, bool_and(key is not null and array_position(key, "
                             "null) is null) from {} join (values {}) seen(relation, snapshot) "
                             "using (relation) where not txid_visible_in_snapshot(xid, snapshot) "
                             "group by 1",
                             setup_.entries(), join(tables, ", ", [](const FeedRead& table) {
                               return Position(table.position).values();
                             })))) {
      has_all_keys[row[0].value_or("")] = row[1] == "t";
    }
    for (FeedRead& table : tables) {
      const SourceTable& source = table.selection.table;
      if (const auto changed = has_all_keys.find(source.identity); changed == has_all_keys.end()) {
      } else if (table.key.empty() || names_of(table.key) != keys_[source.name]) {
        table.sink->compare("it has no key, so its trigger tells only that it changed");
      } else if (!changed->second) {
        table.sink->compare("a key that changed holds NULL, or was under another name");
      } else {
        table.sink->attempt([&] { read_dirty(shared, table); });
      }
      table.position = position(snapshot, source);
    }
    read_up_to_ = asked_at_ = shared.visibility().text();
    return true;
  }

  bool has_news() override {
    if (read_up_to_.empty()) {
      return true;
    }
    // No entry can have come unless some transaction has ended.
    const std::string instant = control_.fetch("select txid_current_snapshot()")[0][0].value_or("");
    return std::exchange(asked_at_, instant) != instant &&
           !control_
                .fetch(fmt::format(
                    "select from {} where not txid_visible_in_snapshot(xid, '{}') limit 1",
                    setup_.entries(), read_up_to_))
                .empty();
  }

  void acknowledge(const Positions& positions) override {
    std::vector<std::string> seen{"(0::oid, null::txid_snapshot)"};
    for (const auto& [table, position] : positions) {
      seen.push_back(Position(position).values());
    }
    const TextRow counted = control_.fetch(fmt::format(
        R"(with seen(relation, snapshot) as (values {2}), deleted as (
  delete from {0} e where not exists (
    select from seen where relation = e.relation and not txid_visible_in_snapshot(xid, snapshot))
  returning relation
), noted as (
  insert into {1} as p
  select relation, coalesce(snapshot, txid_current_snapshot())::text
  from seen full join (select distinct relation from deleted) d using (relation) where relation <> 0
  on conflict (relation) do update set snapshot = excluded.snapshot
  where txid_snapshot_xmax(p.snapshot::txid_snapshot) <= txid_snapshot_xmax(excluded.snapshot::txid_snapshot)
    or txid_snapshot_xmax(p.snapshot::txid_snapshot) > txid_snapshot_xmax(txid_current_snapshot())
) select count(*) from deleted)",
        setup_.entries(), setup_.purged(), join(seen)))[0];
    // Each read passes over all entries, dead ones too. To shorten the file would stop the writers.
    constexpr std::int64_t many = 5000;
    dead_entries_ += std::stoll(counted[0].value_or("0"));
    if (dead_entries_ >= many) {
      control_.execute(fmt::format("vacuum (skip_locked, truncate false) {}, {}", setup_.entries(),
                                   setup_.purged()));
      dead_entries_ = 0;
    }
  }

  std::optional<std::int64_t> log_bytes() override {
    if (!setup_.exists()) {
      return std::nullopt;
    }
    return std::stoll(
        control_.fetch("select pg_table_size('" + setup_.entries() + "')")[0][0].value_or("0"));
  }

  std::vector<std::string> detach(bool every_project) override {
    return setup_.remove(every_project);
  }

 private:
  struct Position {
    explicit Position(const std::string& text) {
      std::istringstream stream(text);
      std::string snapshot;
      stream >> relation >> snapshot;
      visibility = Visibility::parse(snapshot);
      marks.read(stream);
    }
    [[nodiscard]] std::string values() const {
      return fmt::format("({}::oid, '{}'::txid_snapshot)", relation, visibility.text());
    }

    Oid relation = 0;
    Visibility visibility;
    Marks marks;
  };

  [[nodiscard]] std::string setup_mark() const override {
    return fmt::format(installation, setup_.trigger(), id_);
  }

  void read_dirty(SharedSnapshot& snapshot, const FeedRead& table) {
    const Relation& relation = snapshot.relation(table.selection.table.name);
    std::vector<std::string> casts;
    for (const Column& column : table.key) {
      const TextRow type = snapshot.readers().fetch(
          {}, fmt::format("select format_type(atttypid, atttypmod) from pg_attribute where "
                          "attrelid = {} and attnum = {}",
                          relation.table.identity, column.id))[0];
      casts.push_back(fmt::format("key[{}]::{} as {}", casts.size() + 1, type[0].value_or(""),
                                  quote_name(column.name)));
    }
    // OFFSET keeps the casts away from other tables' entries.
    const std::string dirty = fmt::format(
        "(select {} from (select key from {} where relation = {} and not "
        "txid_visible_in_snapshot(xid, '{}') offset 0) e) dirty",
        join(casts), setup_.entries(), relation.table.identity,
        Position(table.position).visibility.text());
    const auto scan = [&](const Columns& columns, const std::string& from,
                          const std::string& where) {
      return Scan{
          columns, {[&, from, where] {
            const CopyOut copy(columns, own_names(columns), false);
            return copy.rows(snapshot.readers().start_copy({}, copy.statement(from, where)));
          }}};
    };
    table.sink->add_gone(scan(table.key, dirty, ""));
    table.sink->add_present(
        scan(table.columns, relation.from,
             both(fmt::format("({0}) in (select {0} from {1})", join(own_names(table.key)), dirty),
                  both(relation.partitions, table.selection.where))));
  }

  std::string id_;
  TriggerSetup setup_;
  std::map<TableName, std::vector<std::string>> keys_;  ///< Those that the triggers note.
  std::string purged_at_;
  std::map<std::string, Visibility> purged_;
  std::string read_up_to_;
  std::string asked_at_;
  std::int64_t dead_entries_ = 0;
};

}  // namespace

std::unique_ptr<ChangeFeed> open_trigger_feed(const FeedOptions& options) {
  return std::make_unique<TriggerFeed>(options);
}

}  // namespace martsync::postgres
