#include "connectors/postgres/feed_base.h"

#include <fmt/format.h>

#include <algorithm>
#include <istream>

#include "data/digest.h"
#include "data/sql_text.h"
#include "data/tuning.h"

namespace martsync::postgres {
namespace {

// A truncate, and an ALTER that computes a column anew, write no row but give the table a new file.
constexpr const char* marks_query = R"(
select root,
  string_agg(concat_ws(' ', c.oid, c.relfilenode,
    (select min(xmin::text) from pg_inherits where inhrelid = c.oid and c.relispartition)), ',' order by c.oid),
  string_agg(concat({}), ',' order by c.oid),
  (select concat_ws(' ', system_identifier, left(pg_walfile_name(pg_current_wal_lsn()), 8), d.oid)
   from pg_control_system(), pg_database d where datname = current_database())
from tree join pg_class c using (oid) group by root)";

std::string word_for(const std::optional<std::string>& text) {
  constexpr std::size_t digits = 10;
  return digest(text.value_or("")).substr(0, digits);
}

}  // namespace

const char* const partition_tree = R"(
with recursive tree(root, oid) as (
  select o, o from unnest('{{{}}}'::oid[]) o
  union all
  select root, inhrelid from tree join pg_inherits on inhparent = tree.oid
  join pg_class child on child.oid = inhrelid and child.relispartition
))";

void between_writers(Connection& connection, const Cancellation& cancellation,
                     const std::string& table, const std::function<void()>& work) {
  using std::chrono::milliseconds;
  // Below deadlock_timeout, so that it is never the application's transaction that gives way.
  constexpr milliseconds longest_hold{640};
  const auto deadline = std::chrono::steady_clock::now() + lock_wait();
  for (milliseconds hold{80};; hold = std::min(2 * hold, longest_hold)) {
    try {
      // The first lock keeps no writer waiting, and makes autovacuum step aside.
      connection.execute(fmt::format(
          "begin; set local lock_timeout = '{1}s'; lock table {0} in share update exclusive mode; "
          "set local lock_timeout = {2}; lock table {0} in share row exclusive mode",
          table, lock_wait().count(), hold.count()));
      work();
      connection.execute("commit");
      return;
    } catch (Error& error) {
      if (!connection.usable()) {
        throw;
      }
      connection.execute("rollback");
      if (error.code != "55P03" && error.code != "40P01") {
        throw;
      }
      if (std::chrono::steady_clock::now() >= deadline) {
        error.message = "it cannot be set up to be followed while a long transaction is using it";
        throw;
      }
    }
    cancellation.sleep(2 * hold);
  }
}

std::string FeedBase::Marks::text() const {
  return fmt::format("{} {} {} {}", server, storage, setup, started);
}

void FeedBase::Marks::read(std::istream& stream) {
  stream >> server >> storage >> setup >> started;
}

std::string FeedBase::Marks::why_not(const Marks& earlier, const std::string& lapse) const {
  if (server != earlier.server) {
    return "the source is another server than at the last run";
  }
  if (storage != earlier.storage) {
    return "it was truncated or rewritten, or its partitions were";
  }
  return setup == earlier.setup ? "" : lapse;
}

FeedBase::FeedBase(const FeedOptions& options)
    : options_{options.source.url, options.source.cancellation, options.source.timeout},
      control_(options_),
      connections_(options.source.connections) {}

std::unique_ptr<Snapshot> FeedBase::snapshot(const std::vector<SourceTable>& tables) {
  if (!reader_) {
    reader_ = std::make_unique<Connection>(options_);
    reader_->execute(begin_reading);
    relations_.clear();
    for (Relation& relation : list_relations(*reader_)) {
      relations_.emplace(relation.table.name, std::move(relation));
    }
    reader_->execute("rollback");
  }
  std::vector<Relation> wanted;
  wanted.reserve(tables.size());
  for (const SourceTable& table : tables) {
    const auto found = relations_.find(table.name);
    if (found == relations_.end()) {
      wanted.push_back({table});
      wanted.back().table.fault = Error("the source no longer has it");
    } else {
      wanted.push_back(found->second);
    }
  }
  return take_snapshot(std::move(reader_), options_, connections_, wanted,
                       [this](std::unique_ptr<Connection> leader) { reader_ = std::move(leader); });
}

const FeedBase::Marks& FeedBase::marks(SharedSnapshot& snapshot, const SourceTable& table) {
  const std::string instant = snapshot.visibility().text();
  if (marked_at_ != instant || !marks_.contains(table.identity)) {
    std::vector<std::string> oids;
    for (const SourceTable& each : snapshot.tables()) {
      if (each.form == SourceTable::Form::Table && !each.fault) {
        oids.push_back(each.identity);
      }
    }
    marks_.clear();
    for (const TextRow& row :
         snapshot.readers().fetch({}, fmt::format(fmt::runtime(partition_tree), join(oids, ",")) +
                                          fmt::format(marks_query, setup_mark()))) {
      marks_[row[0].value_or("")] = {word_for(row[3]), word_for(row[1]), word_for(row[2]),
                                     word_for(snapshot.server())};
    }
    marked_at_ = instant;
  }
  return marks_.at(table.identity);
}

ChangeFeed::Faults FeedBase::for_each(const std::vector<Followed>& tables,
                                      const std::function<void(const Followed&)>& step) {
  Faults faults;
  for (const Followed& table : tables) {
    try {
      step(table);
    } catch (const Error& error) {
      if (error.spreads || error.cause == Error::Cause::Cancelled) {
        throw;
      }
      faults.emplace(table.table.name, error);
    }
  }
  return faults;
}

void FeedBase::check_is_primary() {
  if (control_.fetch("select pg_is_in_recovery()")[0][0] == "t") {
    throw Error("a standby cannot be followed",
                "Point the source at the primary, or leave changes out: auto works on a standby.");
  }
}

}  // namespace martsync::postgres
