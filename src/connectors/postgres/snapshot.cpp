#include "connectors/postgres/snapshot.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "connectors/postgres/copy_rows.h"
#include "connectors/postgres/packing.h"
#include "connectors/postgres/tracking.h"
#include "data/sql_text.h"
#include "data/tuning.h"

namespace martsync::postgres {
namespace {

/// Runs `first`, then `work`, so that a failure leaves the transaction usable, and returns that
/// failure. `first` must be well-formed SQL, or the savepoint that goes with it would not be made.
std::optional<Error> attempt(Connection& connection, const std::string& first,
                             const std::function<void()>& work = {}) {
  try {
    connection.execute("savepoint attempt; " + first + (work ? "" : "; release attempt"));
    if (work) {
      work();
      connection.execute("release attempt");
    }
    return std::nullopt;
  } catch (const Error& error) {
    if (!connection.usable() || error.cause == Error::Cause::Cancelled) {
      throw;
    }
    connection.execute("rollback to attempt; release attempt");
    return error;
  }
}

/// A table that is truncated or rewritten after a snapshot began reads as empty in it, so the locks
/// come first: LOCK TABLE takes no snapshot. Relations that cannot be locked get a fault.
void lock_all(Connection& leader, std::vector<Relation>& relations) {
  const auto lock = [&](const std::string& tables, const char* how) {
    return attempt(leader, "lock table " + tables + " in access share mode" + how);
  };
  std::vector<std::string> all;
  for (const Relation& relation : relations) {
    if (!relation.table.fault && !relation.lock.empty()) {
      all.push_back(relation.lock);
    }
  }
  const bool all_locked = all.empty() || !lock(join(all), " nowait");
  for (Relation& relation : relations) {
    if (!all_locked && !relation.table.fault && !relation.lock.empty()) {
      relation.table.fault = lock(relation.lock, "");
    }
  }
  for (Relation& relation : relations) {
    if (!relation.table.fault && relation.lock.empty()) {
      relation.table.fault =
          attempt(leader, "", [&] { leader.execute("select from " + relation.from + " limit 0"); });
    }
  }
}

/// Describes the relations again, now that they cannot change.
void describe_again(Connection& leader, std::vector<Relation>& relations) {
  std::vector<TableName> names;
  for (const Relation& relation : relations) {
    if (!relation.table.fault && relation.table.form != SourceTable::Form::Query) {
      names.push_back(relation.table.name);
    }
  }
  std::map<TableName, Relation> current;
  for (Relation& relation : describe_locked(leader, names)) {
    current.emplace(relation.table.name, std::move(relation));
  }
  for (Relation& relation : relations) {
    SourceTable& table = relation.table;
    if (table.fault) {
      continue;
    }
    if (table.form == SourceTable::Form::Query) {
      table.fault =
          attempt(leader, "", [&] { table = describe_query(leader, table.name, table.sql).table; });
    } else if (const auto found = current.find(table.name); found != current.end()) {
      relation = std::move(found->second);
    } else {
      table.fault = Error("it was replaced as the run began");
      table.fault->retry = Error::Retry::Later;
    }
  }
}

class PostgresSnapshot final : public SharedSnapshot {
 public:
  PostgresSnapshot(std::unique_ptr<Connection> leader, const ConnectionOptions& options,
                   std::size_t connections, std::vector<Relation> relations, GiveBack give_back)
      : version_(leader->version()), give_back_(std::move(give_back)) {
    leader->execute(
        fmt::format("{}; set local lock_timeout = '{}s'", begin_reading, lock_wait().count()));
    lock_all(*leader, relations);
    visibility_ =
        Visibility::parse(leader->fetch("select txid_current_snapshot()")[0][0].value_or(""));
    server_ = database_identity(*leader);
    describe_again(*leader, relations);
    for (Relation& relation : relations) {
      tables_.push_back(relation.table);
      relations_.emplace(tables_.back().name, std::move(relation));
    }
    readers_.emplace(std::move(leader), options, connections);
  }

  PostgresSnapshot(const PostgresSnapshot&) = delete;
  PostgresSnapshot& operator=(const PostgresSnapshot&) = delete;
  ~PostgresSnapshot() override {
    try {
      if (give_back_) {
        give_back_(readers_->release_leader());
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next one connects anew.
    }
  }

  [[nodiscard]] const std::vector<SourceTable>& tables() const override { return tables_; }
  [[nodiscard]] const Visibility& visibility() const override { return visibility_; }
  [[nodiscard]] const std::string& server() const override { return server_; }
  [[nodiscard]] const Relation& relation(const TableName& name) const override {
    return relations_.at(name);
  }
  Readers& readers() override { return *readers_; }

  Scan scan(const Selection& selection, const Columns& columns) override {
    std::vector<Part> parts;
    for (const std::string& range : ranges(selection)) {
      parts.push_back({range.empty() ? "" : one_process, range});
    }
    return scan_parts(relation(selection), condition(selection), parts, columns);
  }

  std::int64_t count(const Selection& selection) override {
    return std::stoll(select(selection, "count(*)", "").at(0).at(0).value_or(""));
  }

  void try_reading(const Selection& selection, const Columns& columns) override {
    select(selection, join(names_of(columns), ", ", quote_name), "", " limit 0");
  }

  [[nodiscard]] std::string position(const SourceTable& table) const override {
    return Position{visibility_.oldest_running, relations_.at(table.name).deletes, server_}.text();
  }

  [[nodiscard]] std::string why_untracked(const SourceTable& table,
                                          const std::string& position) const override {
    // A row's xmin has 32 bits, which compare correctly over a span of 2^31.
    constexpr std::int64_t longest_span = 1'500'000'000;
    if (const std::string& why = relations_.at(table.name).untracked; !why.empty()) {
      return why;
    }
    if (position.empty()) {
      return "its copy has been rolled back or cleaned since the last run";
    }
    if (Position::parse(position).server != server_) {
      return "the source server has restarted, or is another, since the last run";
    }
    if (visibility_.first_unseen - Position::parse(position).horizon > longest_span) {
      return "the source has run too many transactions since the last run";
    }
    return "";
  }

  Touched touched(const Selection& selection, const std::string& position, const Columns& keys,
                  Workers& workers) override;
  void foresee(const std::map<TableName, std::string>& positions) override;

  Window window(const Selection& selection, const Column& cursor, const std::string& position,
                std::int64_t lookback) override {
    const std::string column = quote_name(cursor.name);
    Window window{"", position};
    if (!position.empty()) {
      std::string from = quote_text(position) + "::" + cursor.native;
      if (lookback > 0) {
        from += cursor.type.is_temporal() ? fmt::format(" - interval '{} s'", lookback)
                                          : fmt::format(" - {}::bigint", lookback);
      }
      window.condition = fmt::format("({0} >= {1} or {0} is null)", column, from);
    }
    std::string past = column + " is not null";
    if (cursor.type.is_temporal()) {
      // A time with no zone may be local to anywhere.
      past = column +
             (cursor.type.is(Kind::TimestampTz) ? " <= now()" : " <= now() + interval '14 h'");
    }
    const TextTable highest = select(
        selection, column + "::text", both(window.condition, past),
        fmt::format(" order by {}.{} desc limit 1", quote_name(selection.table.name.name), column));
    if (!highest.empty()) {
      window.position = highest[0][0].value_or("");
    }
    return window;
  }

 private:
  struct Part {
    std::string settings;
    std::string condition;
  };

  [[nodiscard]] const Relation& relation(const Selection& selection) const {
    return relations_.at(selection.table.name);
  }
  [[nodiscard]] std::string condition(const Selection& selection) const {
    return both(relation(selection).partitions, selection.where);
  }
  [[nodiscard]] std::vector<std::string> ranges(const Selection& selection) const {
    return page_ranges(relation(selection).pages, selection.table.estimated_bytes, version_);
  }

  /// Whether each of its ranges is small enough for an aggregate of its rows.
  [[nodiscard]] bool is_bounded(const Relation& read) const {
    return read.pages > 0 && (version_ >= 140000 || read.table.estimated_bytes <= part_bytes());
  }

  std::optional<RangeSurvey> take_foreseen(const TableName& table);

  TextTable select(const Selection& selection, const std::string& list, const std::string& where,
                   const std::string& ending = "") {
    return readers_->fetch(relation(selection),
                           fmt::format("select {} from {}{}{}", list, relation(selection).from,
                                       where_clause(both(condition(selection), where)), ending));
  }

  Scan scan_parts(const Relation& read, const std::string& where, const std::vector<Part>& parts,
                  const Columns& columns) {
    const auto copy =
        std::make_shared<const CopyOut>(columns, own_names(columns), is_bounded(read));
    Scan scan = copy->empty_scan();
    for (const Part& part : parts) {
      const std::string statement =
          part.settings + copy->statement(read.from, both(part.condition, where));
      scan.parts.emplace_back([this, &read, statement, copy] {
        return copy->rows(readers_->start_copy(read, statement));
      });
    }
    return scan;
  }

  int version_;
  GiveBack give_back_;
  Visibility visibility_;
  std::string server_;
  std::vector<SourceTable> tables_;
  std::map<TableName, Relation> relations_;
  std::optional<Readers> readers_;
  std::mutex foreseen_mutex_;
  std::map<TableName, RangeSurvey> foreseen_;
};

void PostgresSnapshot::foresee(const std::map<TableName, std::string>& positions) {
  std::vector<const Relation*> asked;
  std::vector<std::string> counts;
  for (const auto& [name, position] : positions) {
    const Relation& read = relations_.at(name);
    if (const std::int64_t horizon = Position::parse(position).horizon;
        horizon != visibility_.first_unseen) {
      counts.push_back(fmt::format("select {}, count(*), count(*) filter (where {}) from {}{}",
                                   asked.size(), young_rows(horizon), read.from,
                                   where_clause(read.partitions)));
      asked.push_back(&read);
    }
  }
  if (asked.empty()) {
    return;
  }
  const Relation all{.lock = join(asked, ", ", [](const Relation* read) { return read->lock; })};
  const TextTable rows = readers_->fetch(all, one_process + join(counts, " union all "));
  const std::scoped_lock lock(foreseen_mutex_);
  for (const TextRow& row : rows) {
    foreseen_[asked.at(std::stoul(row[0].value_or("")))->table.name] = {
        std::stoll(row[1].value_or("")), std::stoll(row[2].value_or(""))};
  }
}

std::optional<RangeSurvey> PostgresSnapshot::take_foreseen(const TableName& table) {
  const std::scoped_lock lock(foreseen_mutex_);
  auto found = foreseen_.extract(table);
  return found ? std::optional(std::move(found.mapped())) : std::nullopt;
}

Touched PostgresSnapshot::touched(const Selection& selection, const std::string& position,
                                  const Columns& keys, Workers& workers) {
  constexpr std::int64_t most_key_bytes = 96 << 20;
  const Position last = Position::parse(position);
  if (last.horizon == visibility_.first_unseen && selection.where.empty()) {
    return {};  // No transaction has ended on the whole server since.
  }
  const Relation& read = relation(selection);
  const std::string young = young_rows(last.horizon);
  const std::string where = condition(selection);
  const std::optional<RangeSurvey> foreseen = take_foreseen(selection.table.name);
  const std::vector<std::string> all = foreseen ? std::vector<std::string>{""} : ranges(selection);
  std::atomic<std::int64_t> key_bytes = 0;
  std::int64_t key_width = 0;
  for (const Column& key : keys) {
    key_width += static_cast<std::int64_t>(key.type.width()) + (key.nullable ? 1 : 0);
  }
  const bool with_keys = (read.deletes != last.deletes || !selection.where.empty()) &&
                         !keys.empty() && can_pack(keys) && is_bounded(read) &&
                         read.table.estimated_rows * key_width <= most_key_bytes;
  std::vector<RangeSurvey> found(all.size());
  workers.for_each(all.size(), [&](std::size_t index) {
    const bool has_room = with_keys && key_bytes <= most_key_bytes;
    found[index] = foreseen ? *foreseen
                            : survey_range(*readers_, read, both(all[index], where), young,
                                           is_bounded(read), has_room ? keys : Columns{});
    key_bytes += found[index].rows * key_width;
  });

  Touched touched{0};
  Scan all_keys{keys, {}};
  std::vector<Part> parts;
  for (std::size_t index = 0; index < all.size(); ++index) {
    const RangeSurvey& range = found[index];
    *touched.rows_now += range.rows;
    touched.count += range.young;
    if (range.places) {
      parts.push_back(
          {"set local enable_seqscan = off; ", "ctid = any('" + *range.places + "'::tid[])"});
    } else if (range.young > 0) {
      parts.push_back({one_process, all[index]});
    }
    if (range.keys) {
      all_keys.parts.push_back(range.keys);
    }
  }
  if (all_keys.parts.size() == all.size()) {
    touched.keys = std::move(all_keys);
  }
  touched.scan = [this, &read, parts, rows = both(young, where)](const Columns& columns) {
    return scan_parts(read, rows, parts, columns);
  };
  return touched;
}

}  // namespace

std::unique_ptr<Snapshot> take_snapshot(std::unique_ptr<Connection> leader,
                                        const ConnectionOptions& options, std::size_t connections,
                                        const std::vector<Relation>& wanted, GiveBack give_back) {
  return std::make_unique<PostgresSnapshot>(std::move(leader), options, connections, wanted,
                                            std::move(give_back));
}

}  // namespace martsync::postgres
