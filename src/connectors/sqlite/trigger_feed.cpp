#include "connectors/sqlite/trigger_feed.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "connectors/sqlite/rows.h"
#include "connectors/sqlite/source.h"
#include "connectors/sqlite/triggers.h"
#include "data/sql_text.h"

namespace martsync::sqlite {
namespace {

using Objects = std::map<std::string, std::string>;

/// The last entry that the copy has. Its tag tells it from another with the same place, in a file
/// that was put back or in a table that was made anew.
struct Position {
  explicit Position(const std::string& text) {
    std::istringstream(text) >> place >> tag >> schema_version;
  }
  std::int64_t place = 0;
  std::int64_t tag = 0;
  std::int64_t schema_version = 0;
};

std::string value_of(Database& database, const std::string& select) {
  const TextTable rows = database.fetch(select);
  return rows.empty() ? "" : rows[0][0].value_or("");
}

Objects objects_named(Database& database, const std::string& start) {
  Objects objects;
  for (const TextRow& row : database.fetch("select name, sql from sqlite_schema where name glob " +
                                           quote_text(start + "*"))) {
    objects[row[0].value_or("")] = row[1].value_or("");
  }
  return objects;
}

bool is_table(const std::string& sql) { return sql.starts_with("CREATE TABLE"); }

void drop(Database& database, const Objects& objects) {
  for (const auto& [name, sql] : objects) {
    database.execute(
        fmt::format("drop {} if exists {}", is_table(sql) ? "table" : "trigger", quote_name(name)));
  }
}

void replace(Database& database, const Objects& stale, const std::vector<Objects>& missing) {
  database.execute("begin immediate");
  drop(database, stale);
  for (const Objects& objects : missing) {
    for (const auto& [name, sql] : objects) {
      database.execute(is_table(sql) ? sql + "; insert into " + name + " default values" : sql);
    }
  }
  database.execute("commit");
}

class TriggerFeed final : public ChangeFeed {
 public:
  explicit TriggerFeed(const FeedOptions& options)
      : url_(options.source.url), id_(options.id), watcher_(open_to_read(options.source)) {}

  Faults check(const std::vector<Followed>& tables) override {
    const std::filesystem::path file = url_.address;
    if (access(file.c_str(), W_OK) != 0 || access(file.parent_path().c_str(), W_OK) != 0) {
      throw Error(
          "changes: trigger needs to write " + url_.shown,
          "Give this user the right to write the file and its folder, or leave changes out.");
    }
    Faults faults;
    for (const Followed& table : tables) {
      if (value_of(*watcher_, "select type from pragma_table_list(" +
                                  quote_text(table.table.name.name) + ")") != "table") {
        faults.emplace(table.table.name,
                       Error("a virtual table cannot have triggers", "Give it changes: auto."));
      }
    }
    return faults;
  }

  Faults attach(const std::vector<Followed>& tables,
                const std::vector<TableName>& others) override {
    Faults faults = check(tables);
    Database database = open_to_write();
    Objects stale = objects_named(database, feed_prefix + id_);
    const auto take_own = [&](const TableName& table) {
      const Objects own = objects_named(database, entries_name(id_, table));
      std::erase_if(stale, [&](const auto& entry) { return own.contains(entry.first); });
      return own;
    };
    std::ranges::for_each(others, take_own);
    std::vector<Objects> missing;
    for (const Followed& table : tables) {
      const TableName& name = table.table.name;
      keys_[name] = table.key;
      Objects own = take_own(name);
      const Objects wanted = faults.contains(name) ? Objects{} : feed_objects(database, id_, table);
      if (own != wanted ||
          (!own.empty() &&
           database.fetch("select 1 from " + own.begin()->first + " limit 1").empty())) {
        stale.merge(own);
        missing.push_back(wanted);
      }
    }
    if (!stale.empty() || !missing.empty()) {
      replace(database, stale, missing);
    }
    version_ = data_version();
    return faults;
  }

  std::string position(Snapshot& snapshot, const SourceTable& table) override {
    return value_of(*reader(snapshot), "select place || ' ' || tag || ' ' || schema_version from " +
                                           entries_name(id_, table.name) +
                                           ", pragma_schema_version order by place desc limit 1");
  }

  std::string why_untrusted(Snapshot& snapshot, const SourceTable& table,
                            const std::string& position) override {
    const Position last(position);
    const Lease<Database> database = reader(snapshot);
    // Nothing else shows that a trigger was dropped and then made again.
    if (value_of(*database, "pragma schema_version") != std::to_string(last.schema_version)) {
      return "the source's schema has changed, so its triggers may have been missing";
    }
    const std::string entries = entries_name(id_, table.name);
    if (objects_named(*database, entries).empty() ||
        value_of(*database, fmt::format("select tag from {} where place = {}", entries,
                                        last.place)) != std::to_string(last.tag)) {
      return "its triggers' entries do not go on from the copy: they were purged, or the file was "
             "put back";
    }
    return "";
  }

  bool read(Snapshot& snapshot, std::vector<FeedRead>& tables,
            std::int64_t /*enough_bytes*/) override {
    for (FeedRead& table : tables) {
      const std::string now = position(snapshot, table.selection.table);
      if (now != table.position) {
        table.sink->attempt([&] { read_dirty(snapshot, table); });
      }
      table.position = now;
    }
    return true;
  }

  bool has_news() override {
    const std::string version = data_version();
    if (version == version_) {
      return false;
    }
    version_ = version;
    quiet_from_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    return true;
  }

  /// A transaction that has read cannot go on to write once another has, however long it waits.
  /// So the entries of a file that is in use are left for later, or for its own triggers to trim.
  void acknowledge(const Positions& positions) override {
    if (data_version() != version_ || std::chrono::steady_clock::now() < quiet_from_) {
      return;
    }
    Database database = open_to_write();
    std::string purges;
    for (const auto& [name, sql] : objects_named(database, feed_prefix + id_)) {
      if (!is_table(sql)) {
        continue;
      }
      const auto position = std::ranges::find(
          positions, name, [&](const auto& entry) { return entries_name(id_, entry.first); });
      const Position kept(position == positions.end()
                              ? value_of(database, "select place || ' ' || tag from " + name +
                                                       " order by place desc limit 1")
                              : position->second);
      const std::string consumed = fmt::format(
          "from {0} where place < (select place from {0} where place = {1} and tag = {2})", name,
          kept.place, kept.tag);
      if (!database.fetch("select 1 " + consumed + " limit 1").empty()) {
        purges += "delete " + consumed + "; ";
      }
    }
    try {
      if (!purges.empty()) {
        database.execute("pragma busy_timeout = 0; begin immediate; " + purges + "commit");
      }
    } catch (const Error& error) {
      // The application is writing. They are purged with the next.
      if (error.retry != Error::Retry::Later) {
        throw;
      }
    }
  }

  std::optional<std::int64_t> log_bytes() override {
    if (value_of(*watcher_, "select sqlite_compileoption_used('ENABLE_DBSTAT_VTAB')") != "1") {
      return std::nullopt;
    }
    std::optional<std::int64_t> bytes;
    for (const auto& [name, sql] : objects_named(*watcher_, feed_prefix + id_)) {
      if (is_table(sql)) {
        bytes = bytes.value_or(0) +
                std::stoll(value_of(
                    *watcher_, "select sum(pgsize) from dbstat where name = " + quote_text(name)));
      }
    }
    return bytes;
  }

  std::vector<std::string> detach(bool every_project) override {
    const Objects objects = objects_named(*watcher_, feed_prefix + (every_project ? "" : id_));
    std::vector<std::string> lines;
    if (objects.empty()) {
      return lines;
    }
    Database database = open_to_write();
    replace(database, objects, {});
    for (const auto& [name, sql] : objects) {
      lines.push_back(fmt::format("dropped the {} {}", is_table(sql) ? "table" : "trigger", name));
    }
    return lines;
  }

 private:
  static Lease<Database> reader(Snapshot& snapshot) {
    return dynamic_cast<FileSnapshot&>(snapshot).reader();
  }

  /// It changes with each commit of another connection.
  std::string data_version() { return value_of(*watcher_, "pragma data_version"); }

  /// Anew each time, as another file may have taken its name.
  [[nodiscard]] Database open_to_write() const { return {url_.address, Database::Access::Write}; }

  void read_dirty(Snapshot& snapshot, const FeedRead& table) {
    const TableName& name = table.selection.table.name;
    if (table.key.empty() || names_of(table.key) != keys_[name]) {
      table.sink->compare("it has no key, so its triggers tell only that it changed");
      return;
    }
    std::vector<std::string> noted;
    while (noted.size() < table.key.size()) {
      noted.push_back(fmt::format("k{}", noted.size()));
    }
    const std::string dirty = fmt::format("select {} from {} where place > {}", join(noted),
                                          entries_name(id_, name), Position(table.position).place);
    if (!reader(snapshot)
             ->fetch(dirty + " and (" + join(noted, " is null or ") + " is null) limit 1")
             .empty()) {
      table.sink->compare(
          "a key that changed holds NULL, or a unique index is partial or on an expression");
      return;
    }
    const auto scan = [&](const Columns& columns, const std::string& select) {
      return Scan{columns, {[&, select] { return read_rows(reader(snapshot), select, columns); }}};
    };
    const auto list = [&](const Columns& columns) {
      return join(columns, ", ", [&](const Column& column) {
        return quote_name(name.name) + "." + quote_name(column.name);
      });
    };
    table.sink->add_gone(scan(table.key, dirty));
    table.sink->add_present(scan(
        table.columns,
        fmt::format(
            "select {} from {} where {}", list(table.columns), quote_name(name.name),
            both(fmt::format("({}) in ({})", list(table.key), dirty), table.selection.where))));
  }

  Url url_;
  std::string id_;
  std::unique_ptr<Database> watcher_;
  std::string version_;
  std::chrono::steady_clock::time_point quiet_from_{};
  std::map<TableName, std::vector<std::string>> keys_;  ///< Those that the triggers note.
};

}  // namespace

std::unique_ptr<ChangeFeed> open_trigger_feed(const FeedOptions& options) {
  return std::make_unique<TriggerFeed>(options);
}

}  // namespace martsync::sqlite
