#include "connectors/entry_feed.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <set>
#include <span>
#include <sstream>

#include "connectors/feed_faults.h"
#include "data/digest.h"
#include "data/sql_text.h"
#include "data/tuning.h"

namespace martsync {
namespace {

std::int64_t new_stamp() {
  std::random_device device;
  return std::uniform_int_distribution<std::int64_t>(1, INT64_MAX / 2)(device);
}

std::int64_t integer_in(const TextRow& row, std::size_t index) {
  return std::stoll(row.at(index).value_or("0"));
}

}  // namespace

/// It holds both before its entries are purged and after.
struct EntryFeed::Position {
  static Position parse(const std::string& text) {
    Position read;
    std::istringstream(text) >> read.stamp >> read.rows >> read.earlier_stamp >>
        read.earlier_rows >> read.setup >> read.era;
    return read;
  }
  [[nodiscard]] std::string text() const {
    return fmt::format("{} {} {} {} {} {}", stamp, rows, earlier_stamp, earlier_rows, setup, era);
  }

  std::int64_t stamp = 0;
  std::int64_t rows = 0;
  std::int64_t earlier_stamp = 0;
  std::int64_t earlier_rows = 0;
  std::string setup;
  std::string era;
};

struct EntryFeed::Tally {
  std::int64_t stamp;
  std::int64_t gained;
  std::int64_t entries;
};

EntryFeed::EntryFeed(const FeedOptions& options)
    : id_(options.id), cancellation_(options.source.cancellation) {}

std::string EntryFeed::entries_name(const TableName& table) const {
  return own_prefix() + "_" + digest(table.text());
}

std::string EntryFeed::noted_as(const std::vector<std::string>& quoted_names) {
  std::size_t place = 0;
  return join(quoted_names, ", ",
              [&](const std::string& name) { return fmt::format("k{} as {}", place++, name); });
}

ChangeFeed::Faults EntryFeed::attach(const std::vector<Followed>& tables,
                                     const std::vector<TableName>& others) {
  Faults faults = check(tables);
  std::map<std::string, std::vector<Part>> kept;
  for (const TableName& table : others) {
    kept[entries_name(table)];
  }
  for (const Followed& table : tables) {
    kept[entries_name(table.table.name)];
  }
  for (const Part& part : installed()) {
    if (const auto own = kept.find(part.name.substr(0, entries_name({}).size()));
        own != kept.end()) {
      own->second.push_back(part);
    } else if (part.name.starts_with(own_prefix())) {
      alter_between_writers(part.sql);
    }
  }
  faults.merge(faults_of(tables, [&](const Followed& table) {
    if (!faults.contains(table.table.name)) {
      install(table, kept[entries_name(table.table.name)]);
    }
  }));
  parts_due_ = {};
  readings_.clear();
  for (const Followed& table : tables) {
    if (!faults.contains(table.table.name)) {
      readings_.emplace(table.table.name, Reading{table.key, setup_of(table.table.name)});
    }
  }
  return faults;
}

void EntryFeed::install(const Followed& table, const std::vector<Part>& own) {
  const auto outline = [](const std::vector<Part>& parts) {
    std::set<std::pair<std::string, std::string>> names;
    for (const Part& part : parts) {
      names.emplace(part.name, part.fires_on);
    }
    return names;
  };
  const std::vector<Part> parts = wanted(table);
  const std::string into = entries(table.table.name);
  if (outline(own) == outline(parts) && !fetch("select 1 from " + into + " where id = 0").empty()) {
    return;
  }
  for (const std::vector<Part>* some : {&own, &parts}) {
    for (const Part& part : *some) {
      alter_between_writers(part.sql);
    }
  }
  fetch(fmt::format("insert into {} (id, delta) values (0, {})", into, new_stamp()));
}

void EntryFeed::alter_between_writers(const std::string& sql) {
  for (const auto deadline = Clock::now() + lock_wait();;) {
    std::optional<Error> fault = fault_of([&] { alter(sql); });
    if (!fault) {
      return;
    }
    if (fault->retry != Error::Retry::Later) {
      throw Error(*fault);
    }
    if (Clock::now() >= deadline) {
      fault->message = "its triggers cannot be changed while a long transaction is using it";
      throw Error(*fault);
    }
    cancellation_.sleep(std::chrono::milliseconds(500));
  }
}

/// A lapse that an answer from a moment ago misses is found by the next.
std::string EntryFeed::setup_of(const TableName& table) {
  if (Clock::now() >= parts_due_) {
    parts_ = installed();
    parts_due_ = Clock::now() + std::chrono::seconds(1);
  }
  std::set<std::string> lines;
  for (const Part& part : parts_) {
    if (part.name.starts_with(entries_name(table))) {
      lines.insert(part.name + " " + part.fires_on + " " + part.made);
    }
  }
  return digest(join(lines));
}

EntryFeed::Tally EntryFeed::tally(Snapshot& snapshot, const TableName& table) {
  const TextRow row = fetch(snapshot, table,
                            "select sum(case when id = 0 then delta end), sum(case when id > 0 "
                            "then delta end), count(case when id > 0 then 1 end) from " +
                                entries(table))
                          .at(0);
  return {integer_in(row, 0), integer_in(row, 1), integer_in(row, 2)};
}

/// A follower spends a hundredth of its time on this at the most.
std::int64_t EntryFeed::count_rows(Snapshot& snapshot, const SourceTable& table) {
  const Clock::time_point start = Clock::now();
  const std::int64_t rows = snapshot.count({table, ""});
  readings_.at(table.name).count_due =
      start + std::max<Clock::duration>(std::chrono::seconds(20), 100 * (Clock::now() - start));
  return rows;
}

EntryFeed::Ids EntryFeed::list_ids(const TableName& table,
                                   const std::function<TextTable(const std::string&)>& ask) {
  constexpr std::size_t page = 100'000;
  Ids ids;
  for (std::size_t found = page; found == page;) {
    const TextTable rows = ask(first_rows(fmt::format("id from {} where id > {} order by id",
                                                      entries(table), ids.empty() ? 0 : ids.back()),
                                          page));
    for (const TextRow& row : rows) {
      ids.push_back(integer_in(row, 0));
    }
    found = rows.size();
  }
  return ids;
}

std::string EntryFeed::give(Snapshot& snapshot, const TableName& table, const Tally& now,
                            std::int64_t rows) {
  Reading& reading = readings_.at(table);
  reading.taken =
      list_ids(table, [&](const std::string& sql) { return fetch(snapshot, table, sql); });
  reading.is_purged = false;
  reading.position = Position{new_stamp(),       rows,          now.stamp,
                              rows - now.gained, reading.setup, digest(era(snapshot))}
                         .text();
  return reading.position;
}

std::string EntryFeed::position(Snapshot& snapshot, const SourceTable& table) {
  return give(snapshot, table.name, tally(snapshot, table.name), count_rows(snapshot, table));
}

std::string EntryFeed::why_untrusted(Snapshot& snapshot, const SourceTable& table,
                                     const std::string& position) {
  const Position last = Position::parse(position);
  if (setup_of(table.name) != last.setup) {
    return "its triggers were missing or disabled";
  }
  const TextTable stamp =
      fetch(snapshot, table.name, "select delta from " + entries(table.name) + " where id = 0");
  const std::int64_t purged = stamp.empty() ? -1 : integer_in(stamp[0], 0);
  if (purged == last.stamp) {
    return "";
  }
  if (purged != last.earlier_stamp) {
    return "its triggers' entries do not go on from the copy: they were purged, or the source was "
           "put back";
  }
  return digest(era(snapshot)) == last.era
             ? ""
             : "the source has restarted, and may have been put back to an earlier state";
}

bool EntryFeed::read(Snapshot& snapshot, std::vector<FeedRead>& tables,
                     std::int64_t /*enough_bytes*/) {
  for (FeedRead& table : tables) {
    read_table(snapshot, table);
  }
  return true;
}

void EntryFeed::read_table(Snapshot& snapshot, FeedRead& table) {
  const SourceTable& source = table.selection.table;
  Reading& reading = readings_.at(source.name);
  const Position last = Position::parse(table.position);
  const Tally now = tally(snapshot, source.name);
  if (reading.position != table.position) {
    reading.position = table.position;
    reading.taken.clear();
    reading.is_purged = now.stamp == last.stamp;
  }
  const std::int64_t rows = (now.stamp == last.stamp ? last.rows : last.earlier_rows) + now.gained;
  if (now.entries != std::ssize(reading.taken)) {
    const Ids before = std::move(reading.taken);
    table.position = give(snapshot, source.name, now, rows);
    const auto first = std::ranges::mismatch(reading.taken, before).in1;
    const std::string from = fmt::format("{} where id >= {}", entries(source.name),
                                         first == reading.taken.end() ? 1 : *first);
    std::vector<std::string> nulls;
    while (nulls.size() < table.key.size()) {
      nulls.push_back(fmt::format("k{} is null", nulls.size()));
    }
    if (table.key.empty() || names_of(table.key) != reading.key) {
      table.sink->compare("it has no key, so its triggers tell only that it changed");
    } else if (!fetch(snapshot, source.name,
                      first_rows(fmt::format("1 from {} and ({})", from, join(nulls, " or ")), 1))
                    .empty()) {
      table.sink->compare("a foreign key may have cascaded to it, or a changed key holds NULL");
    } else {
      table.sink->attempt([&] { read_dirty(snapshot, table, from); });
    }
  }
  if (table.sink->closed() || Clock::now() >= reading.count_due) {
    if (const std::int64_t counted = count_rows(snapshot, source); counted != rows) {
      table.sink->heal("rows came or went with no trigger firing, as in a truncate or a bulk load");
      table.position = give(snapshot, source.name, now, counted);
    }
  }
}

bool EntryFeed::has_news() {
  const std::string sql = join(readings_, " union all ", [&](const auto& entry) {
    return fmt::format("select count(*) - {} from {} where id > 0", entry.second.taken.size(),
                       entries(entry.first));
  });
  return !sql.empty() &&
         std::ranges::any_of(fetch(sql), [](const TextRow& row) { return row[0] != "0"; });
}

void EntryFeed::acknowledge(const Positions& positions) {
  for (auto& entry : readings_) {
    const TableName& table = entry.first;
    Reading& reading = entry.second;
    const auto position = positions.find(table);
    const std::optional<Error> fault = fault_of([&] {
      if (position == positions.end()) {
        const Ids ids = list_ids(table, [&](const std::string& sql) { return fetch(sql); });
        if (!ids.empty()) {
          purge(table, ids, new_stamp());
        }
      } else if (position->second != reading.position || reading.is_purged) {
        return;
      } else {
        purge(table, reading.taken, Position::parse(reading.position).stamp);
      }
      reading.taken = {};
      reading.is_purged = true;
    });
    // What a lock held up is purged with the next.
    if (fault && fault->retry != Error::Retry::Later) {
      throw Error(*fault);
    }
  }
}

void EntryFeed::purge(const TableName& table, const Ids& ids, std::int64_t stamp) {
  // From 1,000 values on, MariaDB turns a list into a join, which may pass over other entries.
  constexpr std::size_t most = 999;
  transact([&] {
    fetch(fmt::format("update {} set delta = {} where id = 0", entries(table), stamp));
    for (std::size_t done = 0; done < ids.size(); done += most) {
      const auto some = std::span(ids).subspan(done, std::min(most, ids.size() - done));
      fetch(deletion(table, fmt::to_string(fmt::join(some, ", "))));
    }
  });
}

std::vector<std::string> EntryFeed::detach(bool every_project) {
  std::vector<std::string> lines;
  for (const Part& part : installed()) {
    if (every_project || part.name.starts_with(own_prefix())) {
      alter_between_writers(part.sql);
      lines.push_back(fmt::format("dropped the {} {}", part.kind, part.name));
    }
  }
  return lines;
}

}  // namespace martsync
